#include "framework/model/hugging_face.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "framework/support/error.hpp"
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

// Runs a program, with no shell, and keeps all that it prints in `log`. Returns whether it succeeded.
bool run_tool(std::vector<std::string> command, const fs::path& log) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (auto& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  errno = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (errno != 0) {
    throw Error("cannot start {}: {}; set FOVEA_TOOLS_PYTHON to a Python that has PyTorch and Transformers", command[0],
                last_error());
  }
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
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
    if (!run_tool(
            {python.empty() ? "python3" : python, data_dir() / "python" / "export_hf.py", repository, work / "export"},
            log)) {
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
