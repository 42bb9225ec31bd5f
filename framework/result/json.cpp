#include <fmt/chrono.h>

#include <nlohmann/json.hpp>

#include "framework/result/result.hpp"

namespace fovea {
namespace {

// File names need not be UTF-8, but JSON must be.
std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string json_line(const FrameResult& result) {
  std::string line;
  const auto out = std::back_inserter(line);
  fmt::format_to(out, R"({{"stream":{},"frame":{},"time":{},"utc":"{:%FT%T}Z",)", json_string(result.stream),
                 result.frame, std::round(result.time.count() * 1e6) / 1e6,
                 std::chrono::floor<std::chrono::milliseconds>(result.utc));
  if (!result.file.empty()) fmt::format_to(out, R"("file":{},)", json_string(result.file));
  fmt::format_to(out, R"("width":{},"height":{},"objects":[)", result.size.width, result.size.height);
  for (const auto& [box, score, class_id, label] : result.objects) {
    if (line.back() == '}') line += ',';
    fmt::format_to(out, R"({{"label":{},"class_id":{},"score":{:.4f},"box":[{:.1f},{:.1f},{:.1f},{:.1f}]}})",
                   json_string(label), class_id, score, box.left, box.top, box.right, box.bottom);
  }
  return line + "]}\n";
}

}  // namespace fovea
