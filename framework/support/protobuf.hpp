// Reads and writes Protobuf messages without their schema. Model files need only a few fields, and linking Protobuf
// would slow every start. Damaged bytes give fewer or shorter fields.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fovea::protobuf {

struct Field {
  int number;
  std::uint64_t value;     // of an integer
  std::string_view bytes;  // of a text, a message or a float
  std::string_view whole;
};

// All of a message's, or those with this number.
std::vector<Field> fields(std::string_view message, int number = 0);
// Empty if there is none.
Field first(std::string_view message, int number);

// Repeated fields, packed or not.
std::vector<std::int64_t> integers(std::string_view message, int number);
std::vector<float> floats(std::string_view message, int number);

std::string integer_field(int number, std::uint64_t value);
std::string bytes_field(int number, std::string_view bytes);

// `message` with what `change` makes of each field of this number.
template <typename Change>
std::string changed(std::string_view message, int number, const Change& change) {
  std::string result;
  for (const auto& field : fields(message))
    result += field.number == number ? change(field.bytes) : std::string(field.whole);
  return result;
}

}  // namespace fovea::protobuf
