#include "framework/model/hugging_face.hpp"

#include <algorithm>
#include <cctype>

#include "framework/support/error.hpp"
#include "framework/support/program.hpp"
#include "framework/support/system.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

// The names become folders of the cache, and an argument of the exporter.
bool is_hub_name(const std::string& name) {
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '_' || letter == '-';
  };
  return name.size() <= 96 && name[0] != '.' && name[0] != '-' && std::ranges::all_of(name, allowed);
}

}  // namespace

fs::path export_from_hugging_face(const std::string& repository) {
  const auto parts = split(repository, "/");
  if (parts.size() != 2 || repository != parts[0] + '/' + parts[1] || !std::ranges::all_of(parts, is_hub_name)) {
    throw ConfigError("hf:{} is not of the form hf:OWNER/NAME", repository);
  }
  const auto folder = cache_dir() / "hf" / repository;
  auto model = folder / "model.onnx";
  if (fs::exists(model)) return model;

  fmt::print(stderr, "fovea: fetching and exporting hf:{} (once; it may take a few minutes)\n", repository);
  const auto python = environment("FOVEA_TOOLS_PYTHON");
  const auto work = temporary_beside(folder);
  const auto log = work / "export.log";
  std::error_code ignored;
  try {
    fs::create_directories(work / "export");
    if (!run_program(
            {python.empty() ? "python3" : python, data_dir() / "python" / "export_hf.py", repository, work / "export"},
            log, "set FOVEA_TOOLS_PYTHON to a Python that has PyTorch and Transformers")) {
      const auto lines = split(read_file(log, 100'000'000), "\n");
      const auto cause = lines.empty() ? "the export was killed" : lines.back();
      throw Error("hf:{}", cause.starts_with(repository) ? cause : repository + ": " + cause);
    }
    if (!fs::exists(model)) fs::remove_all(folder);
    fs::rename(work / "export", folder, ignored);  // fails if another process was faster, which is as good
  } catch (...) {
    fs::remove_all(work, ignored);
    throw;
  }
  fs::remove_all(work, ignored);
  return model;
}

}  // namespace fovea
