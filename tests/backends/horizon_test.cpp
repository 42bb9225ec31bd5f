#include <list>

#include "framework/backends/horizon/regions.hpp"
#include "framework/image/resize.hpp"
#include "framework/runtime/run.hpp"
#include "tests/backends/stand_ins/stand_ins.hpp"
#include "tests/support/pictures.hpp"

namespace fovea {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::Optional;

// It takes 40x32, so its rows are padded. Its second output is priority, cores, the picture's width, and the region.
std::string echo(const std::string& source, const std::string& more = R"("does": "echo")") {
  return fmt::format(R"({{"name": "{0}", {1}, "inputs": [{{"name": "in", "type": "{0}", "shape": [1, 48, 40]}}],
    "outputs": [{{"name": "seen", "type": "uint8", "shape": [1, 48, 40]}}, {{"name": "call", "type": "int32", "shape": [1, 7]}}]}})",
                     source, more);
}

class Horizon : public testing::Test {
 protected:
  Pack load(const std::string& models) { return Pack::load(scratch.write("pack.bin", '[' + models + ']')); }

  // What the CPU makes of a region.
  [[nodiscard]] std::vector<float> sampled(const Box& region) const {
    std::vector<std::uint8_t> bytes(size_t{48} * 40);
    const Tensor tensor = dense_tensor("", ElementType::u8, {1, 48, 40}, bytes.data()).with_layout(Layout::nv12);
    sample(frame, fit_view(frame.geometry, region, {40, 32}, Fit::stretch, Align::center), {}, tensor);
    return real_values(tensor);
  }

  Scratch scratch;
  StandIn stand_in{"FOVEA_LIBDNN", "dnn"};
  Image frame =
      resize(painted({200, 120}, [](int x, int y) { return std::array{x, 2 * y, (x * y) % 256}; }), {200, 120});
};

TEST_F(Horizon, RunsEachModelOfAPackWithItsPriorityAndCore) {
  const Pack pack = load(echo("pyramid") + ',' + echo("resizer"));
  ASSERT_EQ(pack.nets().size(), 2);
  fovea::Run run(pack.net("pyramid"));
  run.set(0, frame);
  const auto& outputs = run.run({.priority = 200, .cores = {0}});
  EXPECT_EQ(real_values(outputs[0]), sampled({0, 0, 200, 120}));
  EXPECT_THAT(real_values(outputs[1]), ElementsAre(200, 1, 40, 0, 0, 0, 0));
}

TEST_F(Horizon, CropsByOffsetFromOneCopyOfTheFrame) {
  fovea::Run run(load(echo("pyramid")).net());
  const int blocks = stand_in.outstanding();
  const auto identity = std::make_shared<int>();
  // The last starts at no multiple of 16, so the CPU takes it.
  for (const Box& region : {Box{16, 2, 56, 34}, Box{160, 88, 200, 120}, Box{18, 2, 58, 34}}) {
    run.set(0, frame, {.region = region, .frame = identity});
    EXPECT_EQ(real_values(run.run()[0]), sampled(region));
    EXPECT_EQ(stand_in.outstanding(), blocks + 1);
  }
}

TEST_F(Horizon, LeavesARegionToTheResizerOnlyWithinItsLimits) {
  fovea::Run run(load(echo("resizer")).net());
  const View view = run.set(0, frame, {.region = Box{11.2F, 7, 90.8F, 60}});
  EXPECT_THAT(view.shown(), is_near({11, 7, 91, 60}, 0.001));
  EXPECT_THAT(real_values(run.run()[1]), ElementsAre(0, 0, 82, 1, 1, 80, 53));  // in a copy of the region alone
  run.set(0, frame, {.region = Box{11, 7, 91, 60}, .frame = std::make_shared<int>()});
  EXPECT_THAT(real_values(run.run()[1]), ElementsAre(0, 0, 200, 11, 7, 90, 59));
  EXPECT_THAT(real_values(run.inputs()[0]), testing::Pointwise(testing::FloatNear(1), sampled({11, 7, 91, 60})));

  for (const Box& beyond : {Box{0, 0, 200, 120}, Box{5, 5, 6, 6}}) {
    run.set(0, frame, {.region = beyond});
    const auto& outputs = run.run();
    EXPECT_EQ(real_values(outputs[0]), sampled(beyond));
    EXPECT_THAT(real_values(outputs[1]), ElementsAre(0, 0, 40, 0, 0, 39, 31));
  }
}

TEST(Resizer, KeepsTheLimitsOfEachChip) {
  using enum horizon::Chip;
  const auto region = [](horizon::Chip chip, const Box& box, Size input, Fit fit = Fit::stretch) {
    return horizon::resizer_region(chip, fit_view({{1920, 1080}}, box, input, fit, Align::center), {1920, 1080});
  };
  EXPECT_THAT(region(x5, {1, 1, 1405, 3}, {352, 352}), Optional(FieldsAre(1, 1, 1404, 2)));
  EXPECT_FALSE(region(x5, {1, 1, 1406, 3}, {352, 352}));
  EXPECT_FALSE(region(x5, {0, 0, 400, 200}, {352, 352}, Fit::letterbox));
  EXPECT_THAT(region(x3, {10.8F, 21.2F, 131.2F, 140}, {128, 128}), Optional(FieldsAre(10, 22, 122, 118)));
  EXPECT_FALSE(region(x3, {0, 0, 256, 128}, {130, 128}));
  EXPECT_FALSE(region(x3, {0, 0, 60, 128}, {128, 128}));
}

TEST_F(Horizon, StaysWithinTheTaskLimit) {
  const Net net = load(echo("pyramid", R"("does": "echo", "milliseconds": [2])")).net();
  std::list<fovea::Run> runs;
  for (int i = 0; i < 80; ++i) runs.emplace_back(net).start({.priority = i});
  for (float priority = 0; auto& run : runs) EXPECT_EQ(real_values(run.wait()[1])[0], priority++);
}

TEST_F(Horizon, KeepsTheMemoryOfAJobThatTimedOutAndRunsAgain) {
  setenv("FOVEA_TEST_DNN_IMPATIENT", "1", 1);  // half a second
  const Net net = load(echo("pyramid", R"("does": "echo", "milliseconds": [750, 0, 750])")).net();
  fovea::Run run(net);
  const auto times_out = testing::Throws<Error>(testing::Property(&Error::fault, Fault::timeout));
  EXPECT_THAT([&] { run.run(); }, times_out);
  EXPECT_EQ(real_values(run.run({.priority = 3})[1])[0], 3);
  EXPECT_THAT([&] { run.run(); }, times_out);  // and this one is still under way when all is freed
}

TEST_F(Horizon, SaysWhyAJobFailed) {
  fovea::Run run(load(echo("pyramid", R"("does": "fail")")).net());
  EXPECT_THAT([&] { run.run(); }, refuses("cannot run pyramid: the BPU has overheated (libdnn -6000012)"));
}

TEST_F(Horizon, RefusesVersionsWithOtherLayouts) {
  for (const char* version : {"1.9.7", "3.3.3"}) {
    setenv("FOVEA_TEST_DNN_VERSION", version, 1);
    EXPECT_THAT([&] { load(echo("pyramid")); }, refuses(fmt::format("is version {}", version)));
  }
  unsetenv("FOVEA_TEST_DNN_VERSION");
}

// The other tests mean something only if the stand-in is strict. It counts breaches, so this has a process of its own.
TEST_F(Horizon, HasAStandInThatRefusesBreaches) {
  namespace dnn = horizon::dnn;
  const auto breach = [&] {
    const VendorLibrary library({"FOVEA_LIBDNN"});
    FOVEA_IMPORT(open, dnn, hbDNNInitializeFromFiles);
    FOVEA_IMPORT(find, dnn, hbDNNGetModelHandle);
    FOVEA_IMPORT(describe, dnn, hbDNNGetInputTensorProperties);
    FOVEA_IMPORT(allocate, dnn, hbSysAllocCachedMem);
    FOVEA_IMPORT(infer, dnn, hbDNNInfer);
    FOVEA_IMPORT(explain, dnn, hbDNNGetErrorDesc);
    const auto file = scratch.write("one.bin", '[' + echo("pyramid") + ']');
    const char* path = file.c_str();
    void* pack = nullptr;
    void* model = nullptr;
    std::array<dnn::Buffer, 2> buffers{};
    dnn::Buffer& input = buffers[0];
    open(&pack, &path, 1);
    find(&model, pack, "pyramid");
    describe(&input.properties, model, 0);
    const auto try_it = [&](void* task = nullptr) {
      dnn::Control control{};
      dnn::Buffer* outputs = buffers.data();
      const int status = infer(&task, &outputs, &input, model, &control);
      fmt::print(stderr, "{}; ", status != 0 ? explain(status) : "accepted");
    };
    try_it(pack);
    try_it();
    input.properties.aligned.sides[3] = 48;
    std::vector<char> heap(size_t{48} * 48);
    input.blocks[0] = {0, heap.data(), 48 * 48};
    try_it();
    allocate(input.blocks.data(), 48 * 48);
    try_it();
    std::_Exit(0);
  };
  EXPECT_EXIT(breach(), testing::ExitedWithCode(0), "null on entry.*multiple of 16.*one allocated block.*not cleaned");
}

}  // namespace
}  // namespace fovea
