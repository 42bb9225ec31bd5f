#include "postprocess/analyser.hpp"

#include "postprocess/families.hpp"

namespace fovea {

const Keys& analyser_keys() {
  static const Keys keys = model_keys() + view_keys() + placement_keys() + filter_keys();
  return keys;
}

Analyser::Analyser(const Settings& settings)
    : model_(Model::open(settings, all_families())),
      plan_(*model_, settings),
      decoder_(*model_, settings),
      lane_(model_->scheduler(), read_placement(settings)) {}

void Analyser::analyse(const std::shared_ptr<const Pyramid>& pyramid, FrameResult& result, Subject subject) {
  result.size = pyramid->geometry().stored;
  result.number(result);
  const Pass pass(model_, pyramid, plan_.targets(*pyramid, result, subject));
  pass.submit(lane_);
  pass.wait();
  const auto started = Clock::now();
  for (auto& [parent, found, target] : decoder_.decode(pass)) {
    result.number(found);
    result.attach(std::move(found), parent);
  }
  result.timing += pass.timing();
  result.timing.postprocess += Clock::now() - started;
}

FrameResult Analyser::analyse(Image still) {
  FrameResult result;
  analyse(std::make_shared<const Pyramid>(std::move(still)), result, Subject::still);
  return result;
}

}  // namespace fovea
