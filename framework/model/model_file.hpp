#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "framework/model/backend.hpp"

namespace fovea {

inline constexpr std::uintmax_t largest_model = std::uintmax_t{4} << 30U;  // bytes

// The names of the files in which an ONNX model keeps weights, as it gives them.
std::set<std::string> weight_files(std::string_view onnx);

// Weights and metadata may stand in other files: beside an OpenVINO .xml, or wherever an ONNX file's "location" says.
// This changes when they do.
std::string other_files_state(const fs::path& path, std::string_view bytes);

// What the one check of a model's rewrites found.
struct Verdict {
  bool rewrite = false;  // the rewritten graph gives the original's results
  bool resize = false;   // it takes other input sizes
  std::string reason;    // why not, for people
};

// A model file on a back end. What is slow to work out is kept in the user's cache, under a key made of the file's
// content, the back end and the device. A cache that is damaged or cannot be written only costs time.
class ModelFile {
 public:
  enum class Caching : std::uint8_t { on, off };

  // `network` picks one of the file's models. Throws ConfigError if the device is missing or cannot read the file.
  ModelFile(fs::path path, const std::string& device, std::string network = {}, Caching caching = Caching::on);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] const std::string& digest() const { return digest_; }
  [[nodiscard]] Backend& backend() const;
  [[nodiscard]] const std::vector<std::string>& networks() const;
  // Why the file is not on the first choice of device; empty if it is.
  [[nodiscard]] const std::string& detour() const { return detour_; }
  [[nodiscard]] ModelFile with_network(std::string network) const;

  // The rest throw ConfigError unless one of its networks is picked, or it has only one.
  [[nodiscard]] Graph graph() const;
  [[nodiscard]] Outputs describe(Plan plan) const;
  // Calls `check` unless its answer to `question` is in the cache.
  [[nodiscard]] Verdict verdict(const std::string& question, const std::function<Verdict()>& check) const;
  // Also throws ConfigError if that needs the file, and it has changed.
  [[nodiscard]] std::unique_ptr<Network> network(Plan plan, Caching caching = Caching::on) const;

 private:
  struct Opened;

  [[nodiscard]] const std::string& picked() const;

  fs::path path_;
  std::string network_;
  std::string digest_;
  std::string others_;  // the state of the files that belong to it
  std::string detour_;
  std::shared_ptr<Opened> opened_;
};

}  // namespace fovea
