#include "framework/result/result.hpp"

#include "framework/result/line_file.hpp"
#include "tests/support/common.hpp"

namespace fovea {
namespace {

TEST(Result, IsOneLineOfJsonWhateverItsNames) {
  FrameResult result{.stream = "a\"b\n\xff",
                     .frame = 12,
                     .time = Seconds(0.48),
                     .utc = std::chrono::system_clock::time_point(std::chrono::milliseconds(1798884000480)),
                     .size = {1920, 1080}};
  result.objects = {{{133.21F, 207, 325.5, 542.1F}, 0.83F, 0, "人"}, {{0, 0, 1, 1}, 1, 2, "x"}};
  EXPECT_EQ(json_line(result),
            R"({"stream":"a\"b\n�","frame":12,"time":0.48,"utc":"2027-01-02T10:00:00.480Z","width":1920,"height":1080,)"
            R"("objects":[{"label":"人","class_id":0,"score":0.8300,"box":[133.2,207.0,325.5,542.1]},)"
            R"({"label":"x","class_id":2,"score":1.0000,"box":[0.0,0.0,1.0,1.0]}]})"
            "\n");
}

TEST(LineFile, IsSharedAndKeepsItsOldContentUntilWritten) {
  Scratch scratch;
  const std::string older = R"({"stream":"older and longer"})"
                            "\n";
  const auto path = scratch.write("out.jsonl", older);
  const auto first = LineFile::open(path);
  const auto second = LineFile::open(scratch.path() / "." / "out.jsonl");
  EXPECT_EQ(read_file(path, 100), older);
  first->write("a\n");
  second->write("b\n");
  EXPECT_EQ(read_file(path, 100), "a\nb\n");
}

TEST(LineFile, GoesOnAfterTheZerosOfAPowerCut) {
  Scratch scratch;
  const auto path = scratch.write("out.jsonl", std::string(3, 0));
  const auto file = LineFile::open(path);
  file->keep();
  file->write("a\n");
  EXPECT_EQ(read_file(path, 100), std::string(3, 0) + "\na\n");
}

}  // namespace
}  // namespace fovea
