// Markers are painted on the frame, found in the tensor by the marker models, and must map back to where they are.
#include <numbers>
#include <random>

#include "framework/image/resize.hpp"
#include "framework/support/limits.hpp"
#include "postprocess/analyser.hpp"
#include "postprocess/parts/seams.hpp"
#include "tests/support/common.hpp"
#include "tests/support/pictures.hpp"

namespace fovea {
namespace {

using Entries = std::map<std::string, std::string>;
using testing::ElementsAre;
using testing::FieldsAre;

Settings settings_for(const std::string& model, Entries entries) {
  entries["file"] = fmt::format("{}/{}.onnx", FOVEA_TEST_MODELS, model);
  return {analyser_keys(), entries};
}

FrameResult analysed(const std::string& model, const Entries& entries, const std::shared_ptr<Pyramid>& pyramid,
                     FrameResult result = {}) {
  Analyser(settings_for(model, entries)).analyse(pyramid, result);
  return result;
}

std::shared_ptr<Pyramid> nv12_pyramid(Size size, const std::vector<Rect>& markers, const Entries& plan = {}) {
  return std::make_shared<Pyramid>(resize(marked(size, markers), size), plan_with(plan));
}

Box only_box(const Findings& found) {
  return found.objects.size() == 1 ? found.objects[0].box : Box{};
}

FrameResult with_objects(const std::vector<Box>& boxes) {
  FrameResult result;
  for (const Box& box : boxes) result.objects.push_back({box, 1, 0, "thing"});
  return result;
}

TEST(Views, EveryLevelMapsBackWithinATensorPixel) {
  const Box marker{768, 384, 1152, 640};
  const auto pyramid =
      nv12_pyramid({1920, 1080}, {marker.pixels()},
                   {{"factors", "1=32,5=8"},
                    {"regions", "6=301,101,701,401,24=.3 .3 .7 .7,26=700 300 1200 700,29=750 370 1170 660"}});
  const Analyser keeps_loaded(settings_for("small_marker", {}));
  for (const int level : {0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 12, 13, 16, 20, 24, 26, 29}) {
    const LevelShape shape = pyramid->shape(level);
    const Box shown = shape.to_frame(Box::of(shape.geometry.stored));
    const float tensor_pixel = std::max(shown.width() / 96, shown.height() / 64);
    EXPECT_THAT(only_box(analysed("small_marker", {{"level", std::to_string(level)}}, pyramid)),
                is_near(marker, tensor_pixel))
        << level;
  }
}

TEST(Views, ACropOfALevelMapsBackInEveryOrientation) {
  const Analyser keeps_loaded(settings_for("small_marker", {}));
  for (int turn = 0; turn < 8; ++turn) {
    Image image = resize(marked({640, 480}, {{200, 120, 40, 24}, {600, 440, 20, 20}}), {640, 480});
    image.geometry.orientation = {turn % 4, turn >= 4};
    const auto pyramid = std::make_shared<Pyramid>(image);
    const Box crop = pyramid->shape(4).geometry.stored_to_upright()({80, 40, 144, 104});
    const auto regions = fmt::format("{},{},{},{}", crop.left, crop.top, crop.right, crop.bottom);
    EXPECT_THAT(only_box(analysed("small_marker", {{"level", "4"}, {"regions", regions}}, pyramid)),
                is_near({200, 120, 240, 144}, 2))
        << turn;
  }
}

TEST(Views, RegionsAreMergedAndOneOutsideIsFlagged) {
  const auto pyramid = nv12_pyramid({640, 480}, {{20, 20, 10, 10}, {500, 400, 20, 10}});
  const auto found =
      analysed("small_marker", {{"regions", "0,0,96,64, 700,0,800,64, 10,10,106,74, 0.75,0.8,0.9,0.9"}}, pyramid);
  EXPECT_THAT(found.objects,
              ElementsAre(is_object({20, 20, 30, 30}, 0.9, 0, 1), is_object({500, 400, 520, 410}, 0.9, 0, 1)));
  EXPECT_THAT(found.skipped, ElementsAre(FieldsAre("region 1: outside the frame", "small_marker")));
}

TEST(Views, TilesFindASmallMarkerOnceWhereverItLies) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
  Analyser tiled(settings_for("small_marker", {{"tiles", "0"}, {"regions", "0,0,1,1"}}));
  for (int round = 0; round < 30; ++round) {
    const Rect at{static_cast<int>(random() % 396), static_cast<int>(random() % 296), 4, 4};
    auto found = tiled.analyse(marked({400, 300}, {at}));
    ASSERT_EQ(found.timing.views, 1 + (5 * 6));
    // The whole frame sees it as one pixel of 4.7, or not at all.
    const Box marker = Affine::shift(at.x, at.y)(Box::of({4, 4}));
    EXPECT_THAT(found.objects, testing::Contains(is_object(marker, 0.9, 0, 1)).Times(1)) << round;
    EXPECT_LE(found.objects.size(), 2);
  }
}

TEST(Views, AMarkerLargerThanATileIsFoundOnce) {
  const auto found = analysed("small_marker", {{"tiles", "0,4"}}, nv12_pyramid({384, 256}, {{100, 60, 200, 120}}));
  EXPECT_THAT(only_box(found), is_near({100, 60, 300, 180}, 1));
}

TEST(Seams, JoinPiecesButNotNeighbours) {
  const Box area{0, 0, 180, 100};
  const Target left{.kind = Target::Kind::tile, .box = {0, 0, 100, 100}, .tiled = area};
  const Target right{.kind = Target::Kind::tile, .box = {80, 0, 180, 100}, .tiled = area};
  const auto merged = merge_sightings({{{{30, 10, 100, 30}, 0.8, 0}, &left},
                                       {{{80, 11, 170, 31}, 0.7, 0}, &right},
                                       {{{80, 10, 170, 30}, 0.6, 1}, &right},
                                       {{{90, 60, 100, 80}, 0.9, 0}, &left},
                                       {{{90, 60, 120, 80}, 0.5, 0}, &right},
                                       {{{115, 60, 145, 80}, 0.4, 0}, &right}},
                                      {});
  EXPECT_THAT(merged, ElementsAre(is_object({30, 10, 170, 31}, 0.8, 0), is_object({80, 10, 170, 30}, 0.6, 1),
                                  is_object({90, 60, 120, 80}, 0.5, 0), is_object({115, 60, 145, 80}, 0.4, 0)));
}

TEST(Views, ObjectsKeepTheirOwnResultsAroundOnesThatCannotRun) {
  const auto pyramid = nv12_pyramid({640, 480}, {{110, 110, 20, 10}, {410, 310, 10, 20}});
  auto earlier = with_objects({{100, 100, 148, 132},
                               {10, 10, 13, 90},
                               {700, 0, 740, 40},
                               {0, 0, 600, 400},
                               {400, 300, 448, 332},
                               {100, 100, 148, 132}});
  earlier.objects.back().label = "other";
  for (const auto& [model, batch] : {std::pair{"small_marker", "1"}, {"batch_marker", "4"}}) {
    const auto found =
        analysed(model,
                 {{"objects", "Thing"}, {"min_size", "8"}, {"max_size", "500"}, {"margin", "0.5"}, {"batch", batch}},
                 pyramid, earlier)
            .objects;
    ASSERT_EQ(found.size(), 6);
    EXPECT_THAT(only_box(found[0].attached), is_near({110, 110, 130, 120}, 1));
    EXPECT_THAT(found[1].attached.skipped, ElementsAre(FieldsAre("too small", model)));
    EXPECT_THAT(found[2].attached.skipped, ElementsAre(FieldsAre("outside the frame", model)));
    EXPECT_THAT(found[3].attached.skipped, ElementsAre(FieldsAre("too large", model)));
    EXPECT_THAT(only_box(found[4].attached), is_near({410, 310, 420, 330}, 1));
    EXPECT_TRUE(found[5].attached.objects.empty() && found[5].attached.skipped.empty());
  }
}

TEST(Views, ResultsNestToAnyDepth) {
  const auto pyramid = nv12_pyramid({1280, 720}, {{602, 302, 62, 42}});
  FrameResult result = analysed("small_marker", {{"model_name", "first"}}, pyramid);
  result =
      analysed("small_marker", {{"objects", "first"}, {"margin", "0.4"}, {"model_name", "second"}}, pyramid, result);
  result = analysed("small_marker", {{"objects", "second"}, {"margin", "0.2"}}, pyramid, result);
  EXPECT_THAT(only_box(result.objects.at(0).attached.objects.at(0).attached), is_near({602, 302, 664, 344}, 1));
  EXPECT_THAT(json_line(result), testing::ContainsRegex(R"(("objects":\[\{"label":"marker"[^{]*){3}\}\]\}\]\}\]\})"));
}

TEST(Views, AFrameMayNeedFarMoreJobsThanThePoolHolds) {
  std::vector<Rect> markers;
  std::vector<Box> boxes;
  for (int i = 0; i < 300; ++i) {
    markers.push_back({(i % 20 * 24) + 2 + (i % 7), (i / 20 * 16) + 4, 8, 8});
    boxes.push_back(Affine::shift(i % 20 * 24, (i - (i % 20)) * 0.8)(Box::of({24, 16})));
  }
  const auto pyramid = std::make_shared<Pyramid>(marked({480, 240}, markers));
  for (const char* batch : {"1", "7"}) {
    Analyser analyser(settings_for("batch_marker", {{"objects", "all"}, {"batch", batch}}));
    FrameResult result = with_objects(boxes);
    result.number(result);
    const Pass pass(analyser.model(), pyramid, analyser.plan().targets(*pyramid, result, Subject::video));
    Scheduler::Lane lane(analyser.model()->scheduler());
    pass.submit(lane);
    pass.wait();
    EXPECT_LE(analyser.model()->engine({96, 64}).lent(), (limits::requests_per_core + 1) * usable_cpus());
    const auto attachments = Decoder(*analyser.model(), settings_for("", {})).decode(pass);
    ASSERT_EQ(attachments.size(), 300);
    for (const auto& [parent, found, target] : attachments) {
      ASSERT_THAT(only_box(found), is_near(Affine::shift(markers[parent].x, markers[parent].y)(Box::of({8, 8})), 0.25));
    }
  }
}

// A bar of 60x20 around (200, 150), turned by 30 degrees, with a landmark at each end.
struct SlantedBar {
  static constexpr double angle = std::numbers::pi / 6;

  static bool holds(double x, double y, double slack = 0) {
    const Point along = (Point(x, y) - Point(200, 150)) * std::polar(1.0, -angle);
    return std::abs(along.real()) < 30 + slack && std::abs(along.imag()) < 10 + slack;
  }

  SlantedBar() {
    for (const double end : {-30, 30}) {
      const Point point = Point(200, 150) + (end * std::polar(1.0, angle));
      earlier.objects[0].points.push_back({static_cast<float>(point.real()), static_cast<float>(point.imag())});
    }
  }

  std::shared_ptr<Pyramid> pyramid = std::make_shared<Pyramid>(
      painted({400, 300}, [](int x, int y) { return std::array{0, 0, holds(x + 0.5, y + 0.5) ? 255 : 0}; }));
  FrameResult earlier = with_objects({{170, 125, 230, 175}, {0, 0, 50, 50}});
};

TEST(Views, LandmarksTurnAnObjectUpright) {
  SlantedBar bar;
  const Analyser analyser(settings_for("small_marker", {{"objects", "all"}, {"landmarks", "18,32,78,32"}}));
  const auto targets = analyser.plan().targets(*bar.pyramid, bar.earlier, Subject::video);
  EXPECT_EQ(targets.at(1).skipped, "it has 0 landmarks, not 2");
  Job job(analyser.model(), bar.pyramid, targets[0]);
  job.run({}, {});
  EXPECT_THAT(real_values(job.outputs().tensors[0]), testing::Pointwise(testing::FloatNear(1), {18, 22, 78, 42, 1, 0}));
}

TEST(Views, AFaceLyingOnItsSideGetsTheUsualPlaces) {
  const Analyser analyser(settings_for("marker", {{"objects", "all"}, {"landmarks", "face"}}));
  FrameResult earlier = with_objects({{100, 50, 212, 162}});
  earlier.objects[0].points = {{160.3, 88.3}, {160.5, 123.5}, {140.3, 106}, {119.6, 91.5}, {119.8, 120.7}};
  const View view = analyser.plan().targets(*nv12_pyramid({400, 300}, {}), earlier, Subject::video).at(0).view;
  EXPECT_THAT(view.shown(), is_near({100, 50, 212, 162}, 0.2));
  EXPECT_THAT(view.to_frame({0, 0, 0, 0}), is_near({212, 50, 212, 50}, 0.2));
}

TEST(Views, AMapOfAnAlignedObjectLiesOnTheFrame) {
  const SlantedBar bar;
  const auto found = analysed(
      "red_map", {{"objects", "all"}, {"landmarks", "0.25,0.5,0.75,0.5"}, {"input.mean", "0"}, {"input.std", "1"}},
      bar.pyramid, bar.earlier);
  const auto pixels = draw_pixels(found.objects[0].attached.maps.at(0), {400, 300});
  for (int y = 0; y < 300; ++y) {
    for (int x = 0; x < 400; ++x) {
      const bool is_bar = pixels[(y * 400) + x] == 1;
      ASSERT_TRUE(is_bar ? SlantedBar::holds(x + 0.5, y + 0.5, 1) : !SlantedBar::holds(x + 0.5, y + 0.5, -1))
          << x << ',' << y;
    }
  }
  EXPECT_EQ(pixels[0], no_class);
}

TEST(Views, KeysThatDoNotGoTogetherAreRefused) {
  const Analyser keeps_loaded(settings_for("small_marker", {}));
  const auto using_keys = [](const Entries& entries) {
    return [entries] { analysed("small_marker", entries, nv12_pyramid({640, 480}, {})); };
  };
  EXPECT_THAT(using_keys({{"margin", "0.1"}}), refuses("`margin` needs `objects`"));
  EXPECT_THAT(using_keys({{"objects", "a"}, {"tiles", "0"}}), refuses("`tiles` does not go with `objects`"));
  EXPECT_THAT(using_keys({{"regions", "0,0,10"}}), refuses("there are 3 numbers"));
  EXPECT_THAT(using_keys({{"objects", "a"}, {"landmarks", "hand"}}), refuses("'hand' is not a number or face"));
  EXPECT_THAT(using_keys({{"tiles", "29"}, {"tile_size", "16"}}), refuses("a frame may have 4096"));
  EXPECT_THAT(using_keys({{"tiles", "4x4"}}), refuses("not a grid"));
  EXPECT_THAT(using_keys({{"regions", "0.5,0,1.2,1"}}), refuses("fractions lie within 0 and 1"));
  EXPECT_THAT(using_keys({{"share", "50"}}), refuses("`share` needs a `group`"));
  EXPECT_THAT(using_keys({{"batch", "2"}}), refuses("takes exactly 1 at once"));
}

}  // namespace
}  // namespace fovea
