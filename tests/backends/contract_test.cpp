// What every back end does alike, shown with one model: `pool`.
#include <future>
#include <random>
#include <utility>

#include "framework/model/model_file.hpp"
#include "framework/runtime/run.hpp"
#include "tests/backends/stand_ins/pool.hpp"
#include "tests/backends/stand_ins/stand_ins.hpp"
#include "tests/support/pictures.hpp"

namespace fovea {
namespace {

using testing::ElementsAre;
using testing::Field;

constexpr const char* bpu_pool = R"([{"name": "pool", "does": "pool",
  "inputs": [{"name": "x", "type": "int8", "shape": [1, 3, 32, 32], "padded": [1, 4, 32, 48], "scales": [4]}],
  "outputs": [{"name": "avg", "type": "int32", "shape": [1, 3, 16, 16], "padded": [1, 3, 16, 32], "scales": [1, 0.5, 0.25]},
              {"name": "max", "type": "int32", "shape": [1, 3, 8, 8], "padded": [1, 4, 9, 16], "shifts": [0, 3, 5]}]}])";
constexpr const char* nnie_pool = R"([{"pools": true, "sources": [{"name": "x", "type": 1, "whc": [32, 32, 3]}],
  "destinations": [{"name": "avg", "whc": [16, 16, 3]}, {"name": "max", "whc": [8, 8, 3]}]}])";

fs::path vendor_model(const char* name) {
  return fs::path(environment("FOVEA_SHARED")) / "models/vendor" / name;
}

// Multiples of 4, which every input here can hold.
std::vector<float> numbers(unsigned seed, size_t pictures = 1) {
  std::minstd_rand random(seed + 1);
  std::vector<float> values(pictures * 3 * 32 * 32);
  std::ranges::generate(values, [&] { return static_cast<float>(4 * (random() % 64)); });
  return values;
}

void expect_pooling(Run& run, std::vector<float> values) {
  run.set(0, dense_tensor("", ElementType::f32, run.inputs()[0].shape, values.data()));
  const auto& outputs = run.run();
  EXPECT_EQ(real_values(outputs.at(0)), pooled(values, 2));
  EXPECT_EQ(real_values(outputs.at(1)), pooled(values, 4));
}

class Contract : public testing::TestWithParam<std::string> {
 protected:
  Contract() {
    const std::string& name = GetParam();
    if (name == "bpu") {
      stand_in.emplace("FOVEA_LIBDNN", "dnn");
      file = scratch.write("pool.hbm", bpu_pool);
    } else if (name == "nnie") {
      stand_in.emplace("FOVEA_LIBNNIE", "nnie");
      file = scratch.write("pool.wk", nnie_pool);
    } else if (name.starts_with("tpu")) {
      if (name == "tpu_soc") stand_in.emplace("FOVEA_LIBBMRT", "soc", vendor_dir() / "sophgo-sim/libbmrt.so.1.0");
      options.device = name == "tpu_soc" ? "tpu" : "tpu-sim";
      file = vendor_model("pool_bm1684x_b1_b4.bmodel");
    } else {
      options.device = name;
      file = fs::path(FOVEA_TEST_STAND_INS) / "pool.onnx";
    }
  }

  [[nodiscard]] Net load() const { return Pack::load(file, options).net("pool"); }

  Scratch scratch;
  std::optional<StandIn> stand_in;
  fs::path file;
  LoadOptions options;
};

TEST_P(Contract, DescribesThePorts) {
  const Net net = load();
  EXPECT_THAT(net.inputs(), ElementsAre(AllOf(Field(&Tensor::name, "x"), Field(&Tensor::shape, Shape{1, 3, 32, 32}),
                                              Field(&Tensor::layout, Layout::nchw), Field(&Tensor::data, nullptr))));
  EXPECT_THAT(net.outputs(),
              ElementsAre(Field(&Tensor::shape, Shape{1, 3, 16, 16}), Field(&Tensor::shape, Shape{1, 3, 8, 8})));
}

TEST_P(Contract, ComputesEachRunAfreshAndKeepsItsInputs) {
  fovea::Run run(load());
  expect_pooling(run, numbers(1));
  expect_pooling(run, numbers(2));
  EXPECT_EQ(real_values(run.run({.priority = 255, .cores = {0}})[1]), pooled(numbers(2), 4));
}

TEST_P(Contract, KeepsTheRunsOfSeveralThreadsApart) {
  const Net net = load();
  std::vector<std::future<void>> threads(4);
  for (unsigned seed = 0; auto& thread : threads) {
    thread = std::async(std::launch::async, [&, own = seed += 2] {
      fovea::Run run(net);
      for (const unsigned round : {0, 1}) expect_pooling(run, numbers(own + round));
    });
  }
  for (auto& thread : threads) thread.get();
}

TEST_P(Contract, SamplesARegionOfAPicture) {
  fovea::Run run(load());
  const Image picture =
      painted({96, 64}, [](int x, int /*y*/) { return x < 40 ? std::array{0, 0, 0} : std::array{20, 120, 200}; });
  run.set(0, picture, {.region = Box{48, 8, 90, 60}});
  const auto greatest = real_values(run.run()[1]);
  EXPECT_THAT((std::array{greatest[0], greatest[64], greatest[191]}), ElementsAre(200, 120, 20));
}

TEST_P(Contract, LoadsFromBytesAgainAndAgain) {
  for (const unsigned seed : {0, 1}) {
    fovea::Run run(Pack::load_bytes(read_file(file, INT32_MAX), file.filename(), options).net());
    expect_pooling(run, numbers(seed));
  }
}

TEST_P(Contract, RefusesADamagedFileAndGoesOn) {
  const auto bytes = read_file(file, INT32_MAX);
  for (const std::string& damaged : {bytes.substr(0, bytes.size() / 2), std::string(300, 'x')}) {
    const auto path = scratch.write("damaged" + file.extension().string(), damaged);
    EXPECT_THAT(
        [&] { Pack::load(path, options); },
        testing::Throws<ConfigError>(AllOf(testing::Property(&Error::fault, Fault::invalid_model),
                                           testing::Property(&Error::what, testing::HasSubstr(path.string())))));
  }
  fovea::Run run(load());
  expect_pooling(run, numbers(0));
}

TEST_P(Contract, RefusesAShapeANetAndACoreThatItLacks) {
  EXPECT_THAT([&] { std::ignore = Pack::load(file, options).net("poll"); }, refuses("did you mean 'pool'"));
  EXPECT_THAT([&] { fovea::Run(load()).run({.cores = {999}}); }, refuses("no core 999"));
  options.shapes["x"] = {1, 3, 40, 32};
  EXPECT_THAT([&] { std::ignore = load(); }, refuses("3x32x32"));
}

std::string name_of(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

INSTANTIATE_TEST_SUITE_P(StandIns, Contract, testing::Values("bpu", "nnie"), name_of);

// These need a build for the machine that compiles, with all of its libraries.
#ifdef FOVEA_TEST_MODELS
INSTANTIATE_TEST_SUITE_P(Runtimes, Contract, testing::Values("cpu", "ort", "tpu", "tpu_soc"), name_of);

TEST(ModelFile, DoesNotCompileAnotherFileOfTheSameName) {
  for (const char* device : {"cpu", "ort"}) {
    Scratch scratch;
    const auto copy = [&](const char* file) { return scratch.write("model.onnx", read_file(file, INT32_MAX)); };
    const ModelFile file(copy(FOVEA_TEST_MODELS "/sum.onnx"), device, {}, ModelFile::Caching::off);
    copy(FOVEA_TEST_MODELS "/small_marker.onnx");
    EXPECT_THAT([&] { std::ignore = file.network({.as_is = true}); }, refuses("has changed since it was opened"));
    copy(FOVEA_TEST_MODELS "/sum.onnx");
    EXPECT_EQ(file.network({.as_is = true})->outputs().at(0).name, "total");
  }
}

TEST(Tpu, RunsEachStageAndSmallerShapesOfADynamicNet) {
  for (const auto& [name, pictures] : {std::pair{"pool_bm1684x_b1_b4.bmodel", 4}, {"pool_bm1684x_dynamic.bmodel", 2}}) {
    fovea::Run run(Pack::load(vendor_model(name), {.shapes = {{"x", {pictures, 3, 32, 32}}}}).net());
    expect_pooling(run, numbers(0, pictures));
  }
  EXPECT_THAT([] { Pack::load(vendor_model("pool_bm1684x_b1_b4.bmodel"), {.shapes = {{"x", {2, 3, 32, 32}}}}); },
              refuses("only for x 1x3x32x32 or x 4x3x32x32"));
  EXPECT_THAT([] { Pack::load(vendor_model("pool_bm1688.bmodel")); }, refuses("already simulates the bm1684x"));
}

TEST(Tpu, PadsAShortBatchUpToAStage) {
  for (const char* name : {"pool_bm1684x_b1_b4.bmodel", "pool_bm1684x_dynamic.bmodel"}) {
    const ModelFile file(vendor_model(name), "tpu-sim");
    EXPECT_THAT((std::array{file.graph().batch, file.graph().usual_batch}), ElementsAre(0, 4));
    const auto network = file.network({.input = {32, 32}, .batch = 4});
    const auto request = network->create_request();
    auto values = numbers(0, 4);
    convert(dense_tensor("", ElementType::f32, {4, 3, 32, 32}, values.data()), request->inputs()[0]);
    for (const int count : {3, 1}) EXPECT_EQ(real_values(request->run(count, {})[0]), pooled(numbers(0, count), 2));
  }
}

// On this chip a launch returns at once, so a missing wait shows.
TEST(Tpu, WaitsForAJobOnTheBm1688) {
  fovea::Run run(Pack::load(vendor_model("pool_bm1688.bmodel")).net());
  expect_pooling(run, numbers(0));
}

TEST(Bpu, GivesTheRecordedOutputsInTheVendorsSimulator) {
  fovea::Run run(Pack::load(vendor_model("fastestdet_x5_nv12.bin"), {.device = "bpu-sim"}).net("fastestdet_nv12"));
  const auto pixels = read_file(vendor_model("street_352x352.nv12"), INT32_MAX);
  run.set(0, nv12_image(pixels, {352, 352}, full_bt601));
  auto recorded = read_file(vendor_model("fastestdet_x5_nv12.out"), INT32_MAX);
  for (auto* next = reinterpret_cast<std::byte*>(recorded.data()); Tensor output : run.run()) {
    EXPECT_EQ(output.padded_shape()[3], 32);
    const auto values = real_values(output);
    output.data = std::exchange(next, next + output.strides[0]);
    EXPECT_EQ(values, real_values(output));
  }
}
#endif

}  // namespace
}  // namespace fovea
