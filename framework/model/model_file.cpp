#include "framework/model/model_file.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "framework/support/error.hpp"
#include "framework/support/system.hpp"

namespace fovea {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Size, width, height)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Graph::Value, op, inputs, type, shape, numbers, step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Graph::Port, name, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Graph, values, input, other_inputs, batch, input_size, free_size, unbatched, grey,
                                   outputs, metadata)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, input, cut, tune, full_precision, batch, as_is, shapes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, rewrite, resize, reason)

namespace {

constexpr int cache_format = 3;  // raise it when a stored type or a rewrite changes

constexpr std::uintmax_t largest_cache = std::uintmax_t{4} << 30U;
constexpr Size probe_size{640, 640};

// Weights and metadata may stand in other files: beside an OpenVINO .xml, or wherever an ONNX file's "location" says.
std::string other_files_state(const fs::path& path, std::string_view bytes) {
  std::vector<fs::path> files;
  if (path.extension() == ".xml")
    files = {fs::path(path).replace_extension(".bin"), path.parent_path() / "metadata.yaml"};
  constexpr std::string_view location = "\x0a\x08location\x12";
  const std::boyer_moore_horspool_searcher searcher(location.begin(), location.end());
  for (const auto* at = bytes.begin(); (at = std::search(at, bytes.end(), searcher)) != bytes.end();) {
    at += location.size();
    const auto rest = bytes.substr(at - bytes.begin());
    if (!rest.empty()) files.push_back(path.parent_path() / rest.substr(1, static_cast<unsigned char>(rest[0])));
  }
  std::string state;
  std::error_code missing;
  for (const auto& file : files) {
    state += fmt::format("{} {} {}\n", fs::absolute(file).string(), fs::file_size(file, missing),
                         fs::last_write_time(file, missing).time_since_epoch().count());
  }
  return state;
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

ModelFile::ModelFile(fs::path path, const std::string& device, Caching caching)
    : path_(std::move(path)), caching_(caching), backend_(find_backend(path_, device)) {
  const auto bytes = read_file(path_, largest_model);
  if (bytes.empty()) throw ConfigError(Fault::invalid_model, "the model {} is empty", path_.string());
  digest_ = sha256(bytes);
  key_ = fmt::format("{} {} {} {} {}", FOVEA_VERSION, cache_format, backend_->identity(), digest_,
                     other_files_state(path_, bytes));
}

fs::path ModelFile::entry(const std::string& subject, const char* ending) const {
  if (caching_ == Caching::off) return {};
  return cache_dir() / "compiled" / (sha256(key_ + subject).substr(0, 32) + ending);
}

Graph ModelFile::graph() const {
  return cached_value<Graph>(entry("", ".graph"), [&] { return backend_->describe(path_, probe_size); });
}

Verdict ModelFile::verdict(const std::string& question, const std::function<Verdict()>& check) const {
  return cached_value<Verdict>(entry(question, ".verdict"), check);
}

std::unique_ptr<Network> ModelFile::network(const Plan& plan) const {
  const auto subject = nlohmann::json::to_cbor(plan);
  return through_cache(
      entry({subject.begin(), subject.end()}, ".network"),
      [&](std::istream& file) { return backend_->load(file, plan); }, [&] { return backend_->compile(path_, plan); },
      [](const std::unique_ptr<Network>& network, std::ostream& file) { network->save(file); });
}

}  // namespace fovea
