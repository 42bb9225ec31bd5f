#include "framework/runtime/run.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include <latch>
#include <list>
#include <numeric>

#include "framework/model/backend.hpp"
#include "framework/model/devices.hpp"
#include "framework/model/scheduler.hpp"
#include "framework/support/limits.hpp"
#include "tests/support/common.hpp"
#include "tests/support/pictures.hpp"

namespace fovea {
namespace {

using testing::ElementsAre;

constexpr const char* sum_file = FOVEA_TEST_MODELS "/sum.onnx";
constexpr const char* marker_file = FOVEA_TEST_MODELS "/small_marker.onnx";

auto fails_with(Fault fault) {
  return testing::Throws<Error>(testing::Property(&Error::fault, fault));
}

// Keeps the device's first core busy for as long as it lives.
class Occupation {
 public:
  Occupation() : lane_(Scheduler::of(*backend_), {.cores = {0}}) {
    lane_.submit({task_});
    task_->started.wait();
  }
  ~Occupation() { task_->released.count_down(); }
  Occupation(const Occupation&) = delete;
  Occupation& operator=(const Occupation&) = delete;

 private:
  struct Hold final : Task {
    [[nodiscard]] bool ready() const override { return true; }
    void run(Others /*others*/, const Placement& /*placement*/) noexcept override {
      started.count_down();
      released.wait();
    }
    std::latch started{1};
    std::latch released{1};
  };

  std::shared_ptr<Backend> backend_ = find_backend("cpu");
  std::shared_ptr<Hold> task_ = std::make_shared<Hold>();
  Scheduler::Lane lane_;
};

TEST(Pack, ListsTheDeviceAndItsModels) {
  const DeviceInfo device = describe_device();
  EXPECT_EQ(device.cores, usable_cpus());
  EXPECT_THAT(device.library, testing::StartsWith("OpenVINO 20"));
  EXPECT_NE(device.chip, "");
  EXPECT_STREQ(version(), FOVEA_VERSION);

  const Pack pack = Pack::load_all({marker_file, sum_file});
  ASSERT_EQ(pack.nets().size(), 2);
  const Tensor picture = pack.net("small_marker").inputs().at(0);
  EXPECT_THAT(picture.shape, ElementsAre(1, 3, 64, 96));
  EXPECT_EQ(picture.padded_shape(), picture.shape);
  EXPECT_EQ(picture.layout, Layout::nchw);
  EXPECT_EQ(pack.net("sum").inputs().at(0).type, ElementType::i8);
  EXPECT_EQ(shapes_text(pack.net("sum").outputs()), "total 1x3x2x2");
  EXPECT_THAT([&] { return pack.net("sun"); }, refuses("did you mean 'sum'"));
}

TEST(Pack, NamesItsErrors) {
  EXPECT_THAT([] { Pack::load("absent/model.onnx"); }, fails_with(Fault::cannot_open_file));
  EXPECT_THAT([] { Pack::load_bytes("rubbish", "model.onnx"); }, fails_with(Fault::invalid_model));
  EXPECT_THAT([] { Pack::load_bytes("rubbish", "model.zip"); }, fails_with(Fault::invalid_model));

  EXPECT_THAT([] { Pack::load(sum_file, {.shapes = {{"images", {1, 3, 5, 5}}}}); },
              fails_with(Fault::invalid_argument));
  EXPECT_THAT([] { Pack::load(sum_file, {.shapes = {{"imagse", {1, 3, 2, 2}}}}); }, refuses("did you mean 'images'"));
  EXPECT_STREQ(fault_name(Fault::cancelled), "cancelled");
}

TEST(Pack, NamesAnUnknownDevice) {
#ifdef __SANITIZE_ADDRESS__
  // Listing the devices loads OpenVINO's other plugins, which lose a few hundred bytes when they are unloaded. By then
  // they have no name for leaks.supp to match.
  const __lsan::ScopedDisabler their_leak;
#endif
  EXPECT_THAT([] { describe_device("abacus"); }, fails_with(Fault::no_device));
}

TEST(Run, ConvertsSeveralInputsOfAModelFromMemory) {
  const Scratch cache;
  setenv("FOVEA_CACHE_DIR", cache.path().c_str(), 1);
  fovea::Run run(
      Pack::load_bytes(read_file(sum_file, 100'000), "sum.onnx", {.shapes = {{"images", {2, 3, 2, 2}}}}).net());
  EXPECT_TRUE(fs::is_empty(cache.path()));

  std::fill_n(run.inputs()[0].data, 12, std::byte{100});
  std::vector<std::int16_t> pixels(24);
  std::iota(pixels.begin(), pixels.end(), 0);  // NOLINT(modernize-use-ranges): not in the GCC of boards
  run.set(1, dense_tensor("", ElementType::i16, {2, 2, 2, 3}, pixels.data()).with_layout(Layout::nhwc));
  const Tensor total = run.run().at(0);
  EXPECT_THAT(real_values(total.slot(1)), ElementsAre(124, 130, 136, 142, 126, 132, 138, 144, 128, 134, 140, 146));
  EXPECT_EQ(run.run().at(0).data, total.data);
  EXPECT_THAT([&] { run.set(2, total); }, refuses("has no input 2"));
  EXPECT_THAT([&] { run.set(0, total); }, refuses("'counts' takes 1x3x2x2"));
}

TEST(Run, SamplesARegionAndMapsItBack) {
  fovea::Run run(Pack::load(marker_file).net());
  const View view = run.set(0, marked({640, 480}, {{300, 200, 40, 20}}),
                            {.pixels = {.scale = 1.0F / 255}, .region = Box{280, 180, 472, 308}});
  std::latch done(1);
  run.start({.priority = 200}, [&] { done.count_down(); });
  done.wait();
  EXPECT_TRUE(run.done());
  const auto row = real_values(run.wait().at(0));
  EXPECT_THAT(view.to_frame({row[0], row[1], row[2], row[3]}), is_near({300, 200, 340, 220}, 0.01));
}

TEST(Run, TimesOutAndIsCancelledWhileItsCoreIsBusy) {
  fovea::Run run(Pack::load(marker_file).net());
  const Placement first_core{.cores = {0}};
  {
    const Occupation busy;
    EXPECT_THAT([&] { run.run(first_core, Seconds(0.01)); }, fails_with(Fault::timeout));
    EXPECT_THAT([&] { run.wait(); }, fails_with(Fault::cancelled));
    run.start(first_core);
    EXPECT_THAT([&] { run.wait(Seconds(0)); }, fails_with(Fault::timeout));
    EXPECT_THAT([&] { run.start(); }, refuses("is under way"));
    EXPECT_THAT([&] { run.set(0, marked({4, 4}, {})); }, refuses("is under way"));
  }
  EXPECT_EQ(run.wait().size(), 1);
}

TEST(Run, TakesItsTurnAndThenGivesUpItsShare) {
  const Net net = Pack::load(sum_file).net();
  std::list<fovea::Run> runs;
  std::string order;
  {
    const Occupation busy;
    for (const char letter : {'a', 'b', 'c', 'd'})
      runs.emplace_back(net).start({.cores = {0}}, [&, letter] { order += letter; });
  }
  for (auto& run : runs) run.wait();
  EXPECT_EQ(order, "abcd");
  runs.front().run({.group = {"x", 70}});
  EXPECT_EQ(runs.back().run({.group = {"y", 70}}).size(), 1);
  EXPECT_THAT([&] { runs.back().run({.group = {"", 10}}); }, refuses("needs a name"));
}

TEST(Run, GivesRightOutputsAfterBeingCancelledAtAnyMoment) {
  fovea::Run run(Pack::load(FOVEA_TEST_MODELS "/marker.onnx").net());
  run.set(0, marked({640, 640}, {{30, 20, 40, 10}}), {.pixels = {.scale = 1.0F / 255}});
  for (int round = 0; round < 30; ++round) {
    run.start();
    std::this_thread::sleep_for(std::chrono::microseconds(50 * round));
    run.cancel();
    ASSERT_THAT(real_values(run.run().at(0)), ElementsAre(30, 20, 70, 30, testing::FloatEq(0.9), 0));
  }
}

TEST(Run, IsRefusedBeyondTheLimit) {
  const Net net = Pack::load(sum_file).net();
  std::list<fovea::Run> runs;
  while (runs.size() < limits::runs_per_model) runs.emplace_back(net);
  EXPECT_THAT([&] { runs.emplace_back(net); }, fails_with(Fault::too_many_runs));
  runs.pop_back();
  EXPECT_EQ(runs.emplace_back(net).run().size(), 1);
}

}  // namespace
}  // namespace fovea
