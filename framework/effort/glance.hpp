// What passes between a model that skips frames and the tracker that fills them in.
#pragma once

#include <future>
#include <memory>
#include <mutex>

#include "framework/effort/changes.hpp"
#include "framework/result/result.hpp"

namespace fovea {

// What the tracker expects of one track.
struct Prospect {
  enum class State : std::uint8_t { unconfirmed, followed, lost };

  State state = State::followed;
  Box box;          // on the frame that the tracker answers for
  Box in_a_second;  // if it goes on as it does
  Box seen_box;     // as last detected
  Seconds seen{};
  Seconds patience{};         // for how long after that its prediction can be trusted, if it moves
  bool is_ambiguous = false;  // its class flickers, so what surrounds it may sway the model
};

// How much of one frame one model has seen. Its boxes are in stored pixels of the frame that the model got.
class Glance {
 public:
  Look look = Look::whole;
  Box region;         // without an area if it has seen nothing
  Box inside;         // an object that reaches beyond this is cut off by the region
  ChangeMap changes;  // since each place was last looked at

  [[nodiscard]] bool shows(const Box& box) const { return region.has_area() && inside.contains(box); }

  // It holds an error if the frame is lost before a tracker has had it.
  std::future<std::vector<Prospect>> await() { return answer_.get_future(); }
  // After a tee there may be several trackers, of which the first is heard.
  void answer(std::vector<Prospect> prospects) const {
    std::call_once(answered_, [&] { answer_.set_value(std::move(prospects)); });
  }

 private:
  mutable std::promise<std::vector<Prospect>> answer_;
  mutable std::once_flag answered_;
};

// A glance, where it reaches a tracker.
struct ModelGlance {
  std::string model;
  std::shared_ptr<const Glance> glance;
  Affine to_frame;  // the frame may have been scaled or cropped since
};

}  // namespace fovea
