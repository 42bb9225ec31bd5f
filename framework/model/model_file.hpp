#pragma once

#include <functional>
#include <memory>
#include <string>

#include "framework/model/backend.hpp"

namespace fovea {

inline constexpr std::uintmax_t largest_model = std::uintmax_t{4} << 30U;  // bytes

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

  ModelFile(fs::path path, const std::string& device, Caching caching = Caching::on);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] const std::string& digest() const { return digest_; }
  [[nodiscard]] Backend& backend() const { return *backend_; }

  [[nodiscard]] Graph graph() const;
  // Calls `check` unless its answer to `question` is in the cache.
  [[nodiscard]] Verdict verdict(const std::string& question, const std::function<Verdict()>& check) const;
  [[nodiscard]] std::unique_ptr<Network> network(const Plan& plan) const;

 private:
  [[nodiscard]] fs::path entry(const std::string& subject, const char* ending) const;

  fs::path path_;
  Caching caching_;
  std::shared_ptr<Backend> backend_;
  std::string digest_;
  std::string key_;
};

}  // namespace fovea
