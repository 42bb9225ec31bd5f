#include "cli/status_table.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace fovea::cli {

void draw_status(std::vector<SourceReport> sources) {
  winsize terminal{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
  const size_t room = terminal.ws_row > 3 ? terminal.ws_row - 3 : 20;
  if (sources.size() > room)
    std::ranges::stable_partition(sources, [](const SourceReport& source) { return source.state != "up"; });

  std::string table;
  const auto row = [&](const auto&... cells) {
    table += fmt::format("{:<20.20} {:<10} {:>6} {:>8} {:>8} {:>10}  {}\n", cells...);
  };
  row("source", "state", "fps", "delay ms", "dropped", "reconnects", "");
  for (size_t i = 0; i < std::min(room, sources.size()); ++i) {
    SourceReport& source = sources[i];
    std::erase_if(source.counts.reason, [](unsigned char letter) { return std::iscntrl(letter) != 0; });
    row(source.name, source.state, fmt::format("{:.1f}", source.fps),
        fmt::format("{:.0f}", 1000 * source.delay.count()), source.dropped(), source.counts.reconnects,
        source.counts.reason);
  }
  if (sources.size() > room) table += fmt::format("and {} more\n", sources.size() - room);
  // Long rows are cut and not wrapped, or the way back up would be longer.
  fmt::print(stderr, "\r\033[J\033[?7l{}\033[?7h\033[{}A", table, std::ranges::count(table, '\n'));
}

}  // namespace fovea::cli
