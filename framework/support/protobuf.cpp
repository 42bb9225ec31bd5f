#include "framework/support/protobuf.hpp"

#include <cstring>

namespace fovea::protobuf {
namespace {

std::uint64_t take_integer(std::string_view& rest) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(rest[0]);
    rest.remove_prefix(1);
    value |= std::uint64_t{byte & 127U} << shift;
    if (byte < 128) break;
  }
  return value;
}

std::string encoded(std::uint64_t value) {
  std::string bytes;
  for (; value >= 128; value >>= 7U) bytes += static_cast<char>(value | 128U);
  return bytes + static_cast<char>(value);
}

}  // namespace

std::vector<Field> fields(std::string_view message, int number) {
  auto rest = message;
  std::vector<Field> found;
  while (!rest.empty()) {
    const auto start = rest;
    const auto tag = take_integer(rest);
    const auto kind = tag & 7U;
    const auto value = kind == 0 || kind == 2 ? take_integer(rest) : 0;
    const auto bytes = rest.substr(0, kind == 2 ? value : (kind == 1 ? 8 : (kind == 5 ? 4 : 0)));
    rest.remove_prefix(bytes.size());
    const Field field{static_cast<int>(tag >> 3U), value, bytes, start.substr(0, start.size() - rest.size())};
    if (number == 0 || field.number == number) found.push_back(field);
  }
  return found;
}

Field first(std::string_view message, int number) {
  const auto found = fields(message, number);
  return found.empty() ? Field{} : found[0];
}

std::vector<std::int64_t> integers(std::string_view message, int number) {
  std::vector<std::int64_t> values;
  for (const auto& field : fields(message, number)) {
    const bool packed = (field.whole[0] & 7) == 2;
    if (!packed) values.push_back(static_cast<std::int64_t>(field.value));
    for (auto rest = field.bytes; !rest.empty();) values.push_back(static_cast<std::int64_t>(take_integer(rest)));
  }
  return values;
}

std::vector<float> floats(std::string_view message, int number) {
  std::string bytes;
  for (const auto& field : fields(message, number)) bytes += field.bytes;
  std::vector<float> values(bytes.size() / sizeof(float));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(float));
  return values;
}

std::string integer_field(int number, std::uint64_t value) {
  return encoded(number * 8UL) + encoded(value);
}

std::string bytes_field(int number, std::string_view bytes) {
  return (encoded((number * 8UL) + 2) + encoded(bytes.size())).append(bytes);
}

}  // namespace fovea::protobuf
