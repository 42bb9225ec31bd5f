#include <gmock/gmock.h>

#include "framework/support/files.hpp"
#include "framework/support/system.hpp"
#include "tests/fuzz/parsers.hpp"

namespace fovea::test {
namespace {

// They are where the fuzzer starts from, and what it has found.
TEST(Parsers, TakeEachSampleButThoseNamedBad) {
  int count = 0;
  for (const auto& file : fs::recursive_directory_iterator(data_dir() / "tests/fuzz/samples")) {
    if (file.is_directory()) continue;
    const auto refusal = try_parser(file.path().parent_path().filename(), read_file(file, 1'000'000));
    EXPECT_EQ(refusal.empty(), !file.path().filename().string().starts_with("bad-")) << file << ": " << refusal;
    ++count;
  }
  EXPECT_GT(count, 20);
}

}  // namespace
}  // namespace fovea::test
