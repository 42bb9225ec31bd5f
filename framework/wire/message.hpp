// Fovea's types as the messages of fovea.proto. Only message.cpp sees Protobuf.
#pragma once

#include <variant>

#include "framework/image/image.hpp"
#include "framework/result/result.hpp"
#include "framework/video/packet_ring.hpp"

namespace fovea::wire {

struct Result {
  FrameResult result;
  std::optional<std::int64_t> packet;
};

struct Picture {
  PacketPtr packet;
  std::optional<Colour> raw;  // if set, its bytes are NV12 of these colours
};

struct Status {
  std::string state = "connecting";
  std::string reason;
  double fps = 0;
  Seconds delay{};
  std::int64_t dropped = 0;
};

using Body = std::variant<Result, Picture, Status>;

struct Message {
  std::string stream;
  std::string origin;
  std::uint64_t sequence = 0;
  Body body;
};

struct Still {
  std::int64_t count = 0;
  std::string name;
  std::string data;
};

struct Receipt {
  std::vector<std::string> names;
  std::string flaw;
  std::string refusal;
};

// `kind` is an index of Body. Without a stream, it is the start of all streams' topics.
std::string topic(size_t kind, const std::optional<std::string>& stream = std::nullopt);
inline constexpr size_t result_kind = 0;
inline constexpr size_t picture_kind = 1;
inline constexpr size_t status_kind = 2;

std::string encode(const Message& message);
std::string encode(const Still& still);
std::string encode(const Receipt& receipt);

// These throw Error for bytes that are too many, malformed or of another version. What they return is sound to use.
Message decode_message(std::string_view bytes);
Still decode_still(std::string_view bytes);
Receipt decode_receipt(std::string_view bytes);

}  // namespace fovea::wire
