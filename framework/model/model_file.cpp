#include "framework/model/model_file.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <tuple>

#include <fmt/ranges.h>
#include "framework/model/devices.hpp"
#include "framework/support/error.hpp"
#include "framework/support/shared.hpp"
#include "framework/support/system.hpp"
#include "framework/support/text.hpp"

namespace fovea {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Size, width, height)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Graph::Value, op, inputs, type, shape, numbers, step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Graph::Port, name, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Graph, values, input, other_inputs, batch, input_size, free_size, unbatched, grey,
                                   colours, usual_batch, opaque, outputs, metadata)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, input, cut, tune, full_precision, batch, as_is, shapes, network)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, rewrite, resize, reason)

namespace {

constexpr int cache_format = 8;  // raise it when a stored type or a rewrite changes

constexpr std::uintmax_t largest_cache = std::uintmax_t{4} << 30U;
constexpr Size probe_size{640, 640};

// The digest of a model's file, and the state of its other files.
std::pair<std::string, std::string> state_of(const fs::path& path) {
  const auto bytes = read_file(path, largest_model);
  if (bytes.empty()) throw ConfigError(Fault::invalid_model, "the model {} is empty", path.string());
  return {sha256(bytes), other_files_state(path, bytes)};
}

// Removes the entries that were used longest ago.
void trim_cache(const fs::path& folder) {
  std::vector<fs::directory_entry> entries{fs::directory_iterator(folder), fs::directory_iterator()};
  std::vector<std::pair<fs::file_time_type, size_t>> by_age;
  by_age.reserve(entries.size());
  for (size_t i = 0; i < entries.size(); ++i) by_age.emplace_back(entries[i].last_write_time(), i);
  std::ranges::sort(by_age, std::greater());
  std::uintmax_t total = 0;
  for (const auto& [time, i] : by_age) {
    total += entries[i].file_size();
    if (total > largest_cache) fs::remove(entries[i].path());
  }
}

template <typename Load, typename Make, typename Save>
auto through_cache(const fs::path& entry, const Load& load, const Make& make, const Save& save) {
  if (entry.empty()) return make();
  try {
    if (std::ifstream file(entry, std::ios::binary); file) {
      std::error_code read_only;
      fs::last_write_time(entry, fs::file_time_type::clock::now(), read_only);
      return load(file);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a damaged entry is made anew
  }
  auto made = make();
  try {
    write_file(entry, [&](std::ostream& file) { save(made, file); });
    trim_cache(entry.parent_path());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next start is slower, no more
  }
  return made;
}

template <typename T, typename Make>
T cached_value(const fs::path& entry, const Make& make) {
  return through_cache(
      entry, [](std::istream& file) { return nlohmann::json::from_cbor(file).get<T>(); }, make,
      [](const T& value, std::ostream& file) { nlohmann::json::to_cbor(nlohmann::json(value), file); });
}

}  // namespace

std::set<std::string> weight_files(std::string_view onnx) {
  std::set<std::string> names;
  constexpr std::string_view location = "\x0a\x08location\x12";
  const std::boyer_moore_horspool_searcher searcher(location.begin(), location.end());
  for (const auto* at = onnx.begin(); (at = std::search(at, onnx.end(), searcher)) != onnx.end();) {
    at += location.size();
    const auto rest = onnx.substr(at - onnx.begin());
    if (!rest.empty()) names.emplace(rest.substr(1, static_cast<unsigned char>(rest[0])));
  }
  return names;
}

std::string other_files_state(const fs::path& path, std::string_view bytes) {
  std::vector<fs::path> files;
  if (path.extension() == ".xml")
    files = {fs::path(path).replace_extension(".bin"), path.parent_path() / "metadata.yaml"};
  for (const auto& name : weight_files(bytes)) files.push_back(path.parent_path() / name);
  std::string state;
  std::error_code missing;
  for (const auto& file : files) {
    state += fmt::format("{} {} {}\n", fs::absolute(file).string(), fs::file_size(file, missing),
                         fs::last_write_time(file, missing).time_since_epoch().count());
  }
  return state;
}

// Those who name the same file share it, so that a pack is on its device once.
struct ModelFile::Opened {
  Opened(std::shared_ptr<Backend> device, const fs::path& path, std::string cache_key)
      : backend(std::move(device)),
        key(std::move(cache_key)),
        file(backend->open(path)),
        networks(cached_value<std::vector<std::string>>(entry("", ".names"), [&] { return file->networks(); })) {
    if (networks.empty()) throw ConfigError(Fault::invalid_model, "{} holds no model", path.string());
  }

  [[nodiscard]] fs::path entry(const std::string& subject, const char* ending) const {
    return key.empty() ? "" : cache_dir() / "compiled" / (sha256(key + subject).substr(0, 32) + ending);
  }

  std::shared_ptr<Backend> backend;
  std::string key;  // empty if nothing is cached
  std::unique_ptr<OpenFile> file;
  std::vector<std::string> networks;
};

ModelFile::ModelFile(fs::path path, const std::string& device, std::string network, Caching caching)
    : path_(std::move(path)), network_(std::move(network)) {
  const auto devices = devices_for(path_, device);
  std::tie(digest_, others_) = state_of(path_);
  std::exception_ptr refusal;
  bool was_missing = false;
  for (const auto& each : devices) {
    std::shared_ptr<Backend> backend;
    try {
      backend = find_backend(each);
      const auto key =
          fmt::format("{} {} {} {} {}", FOVEA_VERSION, cache_format, backend->identity(), digest_, others_);
      opened_ = shared_by<Opened>(key + path_.string(), backend, path_, caching == Caching::on ? key : "");
      return;
    } catch (const Error& error) {
      // Only the CPU has a second reader. What a device says about the file helps more than that another is missing.
      if (backend && (refusal ? was_missing : backend->device() != "CPU")) throw;
      if (!refusal) refusal = std::current_exception();
      was_missing = !backend;
      detour_ = backend ? fmt::format("{} cannot read it", backend->library()) : fmt::format("no {} was found", each);
    }
  }
  std::rethrow_exception(refusal);
}

Backend& ModelFile::backend() const {
  return *opened_->backend;
}

const std::vector<std::string>& ModelFile::networks() const {
  return opened_->networks;
}

ModelFile ModelFile::with_network(std::string network) const {
  ModelFile other = *this;
  other.network_ = std::move(network);
  return other;
}

const std::string& ModelFile::picked() const {
  const auto& names = networks();
  if (network_.empty() && names.size() == 1) return names[0];
  if (std::ranges::count(names, network_) > 0) return network_;
  if (names[0].empty()) throw ConfigError("{} holds one model, so it takes no `network`", path_.string());
  if (network_.empty())
    throw ConfigError("{} holds several models; set `network` to one of {}", path_.string(), fmt::join(names, ", "));
  throw ConfigError("{} holds no network '{}'; {}", path_.string(), network_, suggest(network_, names));
}

Graph ModelFile::graph() const {
  return cached_value<Graph>(opened_->entry(picked(), ".graph"),
                             [&] { return opened_->file->describe(picked(), probe_size); });
}

Outputs ModelFile::describe(Plan plan) const {
  plan.network = picked();
  return opened_->file->describe(plan);
}

Verdict ModelFile::verdict(const std::string& question, const std::function<Verdict()>& check) const {
  return cached_value<Verdict>(opened_->entry(picked() + question, ".verdict"), check);
}

std::unique_ptr<Network> ModelFile::network(Plan plan, Caching caching) const {
  plan.network = picked();
  const auto subject = nlohmann::json::to_cbor(plan);
  const bool kept = caching == Caching::on && backend().saves();
  const auto compile = [&] {
    if (opened_->file->reads_again() && state_of(path_) != std::pair(digest_, others_)) {
      throw ConfigError("the model {} has changed since it was opened; start again to use it", path_.string());
    }
    return opened_->file->compile(plan);
  };
  return through_cache(
      kept ? opened_->entry({subject.begin(), subject.end()}, ".network") : "",
      [&](std::istream& file) { return opened_->file->load(file, plan); }, compile,
      [](const std::unique_ptr<Network>& network, std::ostream& file) { network->save(file); });
}

}  // namespace fovea
