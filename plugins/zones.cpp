// foveazones counts the tracks that cross lines and enter zones, and drops the objects in areas to ignore. Counting
// needs foveatrack upstream. An area that is ignored before foveatrack starts no tracks. It never waits or drops a
// frame.
#include "framework/zones/zones.hpp"

#include "plugins/base/result_filter.hpp"
#include "plugins/base/video.hpp"
#include "plugins/elements.hpp"
#include "plugins/meta/analytics.hpp"

namespace fovea::gst {
namespace {

class ZonesElement final : public ResultFilter {
 public:
  using ResultFilter::ResultFilter;

  void start() override {
    ResultFilter::start();
    zones_ = std::make_unique<Zones>(settings());
  }

 protected:
  void process(GstBuffer* buffer, ResultMeta& meta) override {
    import_detections(buffer, meta);
    if (zones_->drop_ignored(meta.result, stream().geometry())) publish_anew(buffer, meta);
    zones_->judge(meta.result, stream().geometry());
  }

 private:
  std::unique_ptr<Zones> zones_;
};

}  // namespace

const ElementType& zones_type() {
  static const auto type = ResultFilter::describe("foveazones", "Counts tracks at lines and in zones", zone_keys(),
                                                  ElementType::make<ZonesElement>, any_video_caps);
  return type;
}

}  // namespace fovea::gst
