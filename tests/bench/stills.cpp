// The C++ API on stills, with a thread for each core: bench-stills MODEL STILL_OR_FOLDER RESULTS
#include <atomic>
#include <cstdio>
#include <fstream>
#include <future>
#include <mutex>

#include "framework/image/playlist.hpp"
#include "framework/support/system.hpp"
#include "postprocess/analyser.hpp"

int main(int argc, char** argv) try {
  if (argc != 4) throw fovea::Error("usage: bench-stills MODEL STILL_OR_FOLDER RESULTS");
  fovea::Analyser analyser{{"file", argv[1]}};
  const auto stills = fovea::Playlist::of_stills(argv[2], {});
  std::ofstream results(argv[3]);
  std::mutex writing;
  std::atomic<std::int64_t> next = 0;
  std::vector<std::future<void>> threads(fovea::usable_cpus());
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (auto i = next++; i < stills.frames(); i = next++) {
        const std::string line = fovea::json_line(analyser.analyse(stills.load(i)));
        const std::scoped_lock lock(writing);
        results << line;
      }
    });
  }
  for (auto& thread : threads) thread.get();
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
