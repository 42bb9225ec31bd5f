#include "plugins/source/economy.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "framework/support/limits.hpp"

namespace fovea::gst {
namespace {

// Null if it gives no whole picture by itself.
av::Owned<AVFrame> decode_alone(const Packet& keyframe) {
  const auto context = av::open_decoder(av::codec_id(keyframe.codec));
  av::Owned<AVFrame> picture(av_frame_alloc());
  avcodec_send_packet(context.get(), av::copy_packet(keyframe.bytes).get());
  avcodec_send_packet(context.get(), nullptr);
  const bool is_whole =
      avcodec_receive_frame(context.get(), picture.get()) >= 0 && picture->pict_type == AV_PICTURE_TYPE_I;
  return is_whole ? std::move(picture) : nullptr;
}

}  // namespace

GstFlowReturn Economy::take(const PacketPtr& packet, std::int64_t number) {
  auto step = vigil_.step(*packet);
  if (step == Vigil::Step::compare) {
    auto picture = decode_alone(*packet);
    const auto image = picture ? std::optional(decoder_.image(*picture)) : std::nullopt;
    if (!vigil_.differs(image ? &*image : nullptr)) return pass_over(std::move(picture), {packet, number});
    step = Vigil::Step::decode_some;
  }
  if (step != Vigil::Step::decode) owed_.emplace(packet->time, Owed{number, Pixels::skipped});
  decoder_.skip_unreferenced(step != Vigil::Step::decode);
  held_.push_back({packet, number});
  if (step != Vigil::Step::hold) return catch_up();

  // A keyframe may be followed by frames that are shown before it, so it has waited for one that is not.
  const auto key = std::ranges::find_if(owed_, [](const auto& entry) { return entry.second.picture != nullptr; });
  if (key == owed_.end()) return GST_FLOW_OK;
  if (key->first > packet->time) owed_.find(packet->time)->second.shown = Pixels::quiet;
  return key->first < packet->time ? give_owed_before(key->first + Seconds(1e-6)) : GST_FLOW_OK;
}

GstFlowReturn Economy::pass_over(av::Owned<AVFrame> picture, const Held& keyframe) {
  catching_up_until_ = Clock::now() + limits::catching_up;
  const GstFlowReturn flow = decoder_.empty();
  for (auto& [time, owed] : owed_) owed.shown = owed.picture ? Pixels::own : Pixels::quiet;
  owed_.emplace(keyframe.packet->time, Owed{keyframe.number, Pixels::own, std::move(picture)});
  held_ = {keyframe};
  return flow == GST_FLOW_OK ? give_owed_before(keyframe.packet->time) : flow;
}

GstFlowReturn Economy::catch_up() {
  if (held_.size() > 1) catching_up_until_ = Clock::now() + limits::catching_up;
  for (const auto& [packet, number] : std::exchange(held_, {})) {
    if (const auto flow = decoder_.send(*av::copy_packet(packet->bytes), number); flow != GST_FLOW_OK) return flow;
  }
  return GST_FLOW_OK;
}

GstFlowReturn Economy::make_way(const AVFrame& picture, Seconds time) {
  std::erase_if(owed_, [&](const auto& entry) { return entry.second.number == picture.pts; });
  const GstFlowReturn flow = give_owed_before(time);
  if (flow == GST_FLOW_OK) vigil_.see(decoder_.image(picture), time);
  return flow;
}

GstFlowReturn Economy::give_owed_before(Seconds time) {
  GstFlowReturn flow = GST_FLOW_OK;
  while (flow == GST_FLOW_OK && !owed_.empty() && owed_.begin()->first < time) {
    const Owed owed = std::move(owed_.extract(owed_.begin()).mapped());
    flow = decoder_.give(owed.number, owed.picture.get(), owed.shown);
  }
  return flow;
}

void Economy::mark(PacketMeta& meta, Pixels shown) const {
  meta.shown = shown;
  meta.held = std::max<Seconds>(std::chrono::system_clock::now() - meta.decoded.packet->utc, {});
  meta.catching_up_until = catching_up_until_;
}

void Economy::forget() {
  vigil_.wake();
  held_.clear();
  owed_.clear();
}

}  // namespace fovea::gst
