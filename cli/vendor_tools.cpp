#include "cli/vendor_tools.hpp"

#include <glib.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <memory>

#include "cli/log.hpp"
#include "framework/support/error.hpp"
#include "framework/support/system.hpp"
#include "framework/support/text.hpp"

namespace fovea::cli {
namespace {

void get_consent(const VendorTool& tool, const fs::path& folder, const Settings& options) {
  say(fmt::format("this installs {} in {} ({}). Its licence is {}", tool.what, folder.string(), tool.size,
                  tool.licence));
  if (options.flag("yes")) return;
  if (isatty(STDIN_FILENO) == 0 || !is_interactive()) {
    throw ConfigError("nothing was installed, as there is no terminal to ask on; add --yes to agree");
  }
  std::fputs("Install it? [y/N] ", stderr);
  std::string line;
  std::getline(std::cin, line);
  const auto answer = lower_case(trim(line));
  if (answer != "y" && answer != "yes") throw ConfigError("nothing was installed");
}

}  // namespace

Keys consent_keys() {
  return {{"yes", Kind::flag, "false", "Install the vendor's tools without asking"}};
}

fs::path install(const VendorTool& tool, const Settings& options) {
  auto folder = fs::absolute(vendor_dir() / tool.folder);
  if (fs::exists(folder)) return folder;
  if (utsname system{}; !tool.portable && uname(&system) == 0 && std::string_view(system.machine) != "x86_64") {
    throw ConfigError("{} runs on x86-64 only, and this machine is {}", tool.what, system.machine);
  }
  get_consent(tool, folder, options);
  run_script("python3", "install_vendor.py", {folder});
  return folder;
}

std::string run_script(const fs::path& python, const char* script, const std::vector<std::string>& arguments) {
  // -B keeps byte code out of Fovea's own folder, and -E ignores a PYTHONPATH that is meant for another Python.
  std::vector<std::string> words{python, "-BE", fs::absolute(data_dir() / "python" / script)};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> command(words.size() + 1);
  std::ranges::transform(words, command.begin(), [](std::string& word) { return word.data(); });

  // Ctrl-C reaches the script too. It cleans up and fails, and then so does the caller.
  const auto usual = std::signal(SIGINT, [](int /*signal*/) {});
  const auto end_with_parent = [](void* /*data*/) { prctl(PR_SET_PDEATHSIG, SIGTERM); };
  char* printed = nullptr;
  int status = -1;
  const bool started = g_spawn_sync(nullptr, command.data(), nullptr, G_SPAWN_SEARCH_PATH, end_with_parent, nullptr,
                                    &printed, nullptr, &status, nullptr) != FALSE;
  std::signal(SIGINT, usual);
  if (!started) throw Error("cannot start {}, which is to run {}", python.string(), script);
  const std::unique_ptr<char, decltype(&g_free)> owner(printed, g_free);
  std::string text(trim(printed));
  if (status != 0) throw Error("{}", text.empty() ? fmt::format("{} failed", script) : text);
  return text;
}

}  // namespace fovea::cli
