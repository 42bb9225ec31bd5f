#include "framework/wire/message.hpp"

#include <algorithm>
#include <cmath>

#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/text.hpp"
#include "framework/wire/fovea.pb.h"

namespace fovea::wire {
namespace {

constexpr unsigned version = 1;

void require(bool condition, const char* what) {
  if (!condition) throw Error("a message has {}", what);
}

template <typename T>
T finite(T value) {
  require(std::abs(value) < 1e9, "a number that is not finite, or far too large");
  return value;
}

template <typename T, typename Numbers>
std::vector<T> finite_groups(const Numbers& numbers, int size) {
  require(numbers.size() % size == 0, "a list of the wrong length");
  std::vector<T> all(numbers.size());
  std::ranges::transform(numbers, all.begin(), finite<T>);
  return all;
}

Size size_of(const auto& message) {
  require(message.width() > 0 && message.height() > 0, "a picture without pixels");
  check_frame_size(message.width(), message.height());
  return {static_cast<int>(message.width()), static_cast<int>(message.height())};
}

void put_size(Size size, auto& to) {
  to.set_width(size.width);
  to.set_height(size.height);
}

std::int64_t microseconds(Utc time) {
  return std::chrono::floor<std::chrono::microseconds>(time.time_since_epoch()).count();
}

Utc utc(std::int64_t microseconds) {
  constexpr std::int64_t farthest = INT64_MAX / 1000;
  return Utc(std::chrono::microseconds(std::clamp(microseconds, -farthest, farthest)));
}

void put(const Box& box, v1::Box& to) {
  to.set_left(box.left);
  to.set_top(box.top);
  to.set_right(box.right);
  to.set_bottom(box.bottom);
}

Box get(const v1::Box& box) {
  return {finite(box.left()), finite(box.top()), finite(box.right()), finite(box.bottom())};
}

template <typename T>
void put(const Overlay<T>& overlay, v1::Overlay& to) {
  put_size(overlay.size, to);
  const Affine& map = overlay.to_frame;
  for (const double value : {map.xx, map.xy, map.x0, map.yx, map.yy, map.y0}) to.add_to_frame(value);
  put(overlay.bounds, *to.mutable_bounds());
}

template <typename T>
Overlay<T> get(const v1::Overlay& overlay, const auto& cells) {
  const Size size = size_of(overlay);
  const auto m = finite_groups<double>(overlay.to_frame(), 6);
  require(m.size() == 6 && std::cmp_equal(cells.size(), size.width * size.height), "a mask or map of the wrong size");
  const Affine map{m[0], m[1], m[2], m[3], m[4], m[5]};
  require(map.keeps_axes() && std::abs(map.xx + map.xy) > 1e-6 && std::abs(map.yx + map.yy) > 1e-6,
          "a mask or map that is slanted or flat");
  return {size, std::make_shared<const std::vector<T>>(cells.begin(), cells.end()), map, get(overlay.bounds())};
}

void put(const Text& text, v1::Text& to) {
  to.set_text(as_utf8(text.text));
  to.set_score(text.score);
  to.set_model(as_utf8(text.model));
}

void put(const Findings& found, v1::Findings& to);

void put(const Object& object, v1::Object& to) {
  put(object.box, *to.mutable_box());
  to.set_score(object.score);
  to.set_label(as_utf8(object.label));
  to.set_class_id(object.class_id);
  to.set_model(as_utf8(object.model));
  to.set_track(object.track);
  to.set_predicted(object.predicted);
  for (const auto& [x, y, score] : object.points) {
    for (const float value : {x, y, score}) to.add_points(value);
  }
  if (const auto& mask = object.mask) {
    put(*mask, *to.mutable_mask());
    to.mutable_mask()->mutable_values()->Add(mask->cells->begin(), mask->cells->end());
  }
  put(object.attached, *to.mutable_attached());
}

void put(const Findings& found, v1::Findings& to) {
  for (const Object& object : found.objects) put(object, *to.add_objects());
  for (const Class& each : found.classes) {
    v1::Class& added = *to.add_classes();
    added.set_class_id(each.class_id);
    added.set_score(each.score);
    added.set_label(as_utf8(each.label));
    added.set_model(as_utf8(each.model));
  }
  for (const Text& each : found.texts) put(each, *to.add_texts());
  for (const Skipped& each : found.skipped) put(Text{each.reason, 0, each.model}, *to.add_skipped());
  for (const Embedding& each : found.embeddings) {
    v1::Embedding& added = *to.add_embeddings();
    added.mutable_values()->Add(each.values.begin(), each.values.end());
    added.set_model(as_utf8(each.model));
  }
  for (const ClassMap& map : found.maps) {
    v1::Overlay& added = *to.add_maps();
    put(map, added);
    added.mutable_classes()->assign(map.cells->begin(), map.cells->end());
    added.set_model(as_utf8(map.model));
    for (size_t i = 0; map.labels && i < map.labels->size(); ++i) added.add_labels(as_utf8((*map.labels)[i]));
  }
  to.set_name(as_utf8(found.name));
  to.set_likeness(found.likeness);
}

Findings get(const v1::Findings& found) {
  Findings all{.name = found.name(), .likeness = finite(found.likeness())};
  for (const v1::Object& each : found.objects()) {
    Object& object = all.objects.emplace_back(Object{.box = get(each.box()),
                                                     .score = finite(each.score()),
                                                     .class_id = each.class_id(),
                                                     .label = each.label(),
                                                     .model = each.model(),
                                                     .attached = get(each.attached()),
                                                     .track = each.track(),
                                                     .predicted = each.predicted()});
    const auto points = finite_groups<float>(each.points(), 3);
    for (size_t i = 0; i < points.size(); i += 3) object.points.push_back({points[i], points[i + 1], points[i + 2]});
    if (each.has_mask()) object.mask = get<float>(each.mask(), each.mask().values());
  }
  for (const auto& each : found.classes())
    all.classes.push_back({each.class_id(), finite(each.score()), each.label(), each.model()});
  for (const auto& each : found.texts()) all.texts.push_back({each.text(), finite(each.score()), each.model()});
  for (const auto& each : found.skipped()) all.skipped.push_back({each.text(), each.model()});
  for (const auto& each : found.embeddings())
    all.embeddings.push_back({finite_groups<float>(each.values(), 1), each.model()});
  for (const auto& each : found.maps()) {
    all.maps.push_back({get<std::uint8_t>(each, each.classes()), each.model(),
                        std::make_shared<const std::vector<std::string>>(each.labels().begin(), each.labels().end())});
  }
  return all;
}

void put(const TrackRecord& record, v1::Record& to) {
  put(record, *to.mutable_found());
  to.set_class_id(record.class_id);
  to.set_score(record.score);
  to.set_frames(record.frames);
  to.set_first_utc_us(microseconds(record.first_utc));
  to.set_last_utc_us(microseconds(record.last_utc));
  for (const auto& step : record.path) {
    for (const double value : {double{step.x}, double{step.y}, step.time.count()}) to.add_path(value);
  }
  to.set_heading(record.heading);
  to.set_jpeg(record.picture);
  to.set_picture_frame(record.picture_frame);
  put(record.picture_box, *to.mutable_picture_box());
}

TrackRecord get(const v1::Record& from) {
  TrackRecord record{get(from.found()),
                     from.class_id(),
                     finite(from.score()),
                     from.frames(),
                     utc(from.first_utc_us()),
                     utc(from.last_utc_us()),
                     {},
                     from.heading(),
                     from.picture_frame(),
                     get(from.picture_box()),
                     from.jpeg()};
  const auto path = finite_groups<double>(from.path(), 3);
  require(!path.empty(), "a track without a path");
  for (size_t i = 0; i < path.size(); i += 3)
    record.path.push_back({static_cast<float>(path[i]), static_cast<float>(path[i + 1]), Seconds(path[i + 2])});
  return record;
}

void put(const Event& event, v1::Event& to) {
  to.set_kind(event.kind);
  to.set_reason(as_utf8(event.reason));
  to.set_name(as_utf8(event.name));
  to.set_direction(event.direction);
  to.set_track(event.track);
  to.set_label(as_utf8(event.label));
  if (event.duration) to.set_duration(event.duration->count());
  if (event.record) put(*event.record, *to.mutable_record());
}

void put(const Result& sent, v1::Message& message) {
  const FrameResult& result = sent.result;
  v1::Result& to = *message.mutable_result();
  to.set_frame(result.frame);
  to.set_time(result.time.count());
  to.set_utc_us(microseconds(result.utc));
  if (result.camera_utc) to.set_camera_utc_us(microseconds(*result.camera_utc));
  put_size(result.size, to);
  put(result, *to.mutable_found());
  for (const Event& event : result.events) put(event, *to.add_events());
  for (const Counter& counter : result.counters) {
    v1::Counter& added = *to.add_counters();
    added.set_name(as_utf8(counter.name));
    added.mutable_points()->Add(counter.points.begin(), counter.points.end());
    for (const auto& [label, count] : counter.by_label) {
      auto& each = *added.add_counts();
      each.set_label(as_utf8(label));
      each.set_count_in(count.in);
      each.set_count_out(count.out);
    }
  }
  to.set_run(result.run);
  to.set_file(as_utf8(result.file));
  to.set_file_count(result.file_count);
  to.set_look(static_cast<v1::Result::Look>(result.look));
  if (sent.packet) to.set_packet(*sent.packet);
}

std::int64_t counted(std::int64_t count) {
  require(count >= 0 && count < (std::int64_t{1} << 48U), "a count that is negative or far too large");
  return count;
}

Result get(const v1::Result& from, const std::string& stream) {
  FrameResult result{get(from.found()),
                     stream,
                     from.frame() == no_frame ? no_frame : counted(from.frame()),
                     Seconds(finite(from.time())),
                     utc(from.utc_us()),
                     Clock::now()};
  if (from.has_camera_utc_us()) result.camera_utc = utc(from.camera_utc_us());
  if (result.frame != no_frame) result.size = size_of(from);
  result.run = from.run();
  result.file = from.file();
  result.file_count = from.file_count();
  result.look = v1::Result::Look_IsValid(from.look()) ? static_cast<Look>(from.look()) : Look::none;
  for (const v1::Event& each : from.events()) {
    Event& event = result.events.emplace_back(
        Event{each.kind(), each.reason(), each.name(), each.direction(), each.track(), each.label()});
    if (each.has_duration()) event.duration = Seconds(finite(each.duration()));
    if (each.has_record()) event.record = get(each.record());
  }
  for (const v1::Counter& each : from.counters()) {
    Counter& counter = result.counters.emplace_back(Counter{each.name(), finite_groups<float>(each.points(), 2)});
    for (const auto& count : each.counts())
      counter.by_label[count.label()] = {counted(count.count_in()), counted(count.count_out())};
  }
  return {std::move(result), from.has_packet() ? std::optional(from.packet()) : std::nullopt};
}

void put(const Picture& picture, v1::Message& message) {
  const Packet& packet = *picture.packet;
  v1::Picture& to = *message.mutable_picture();
  to.set_format(picture.raw ? v1::Picture::NV12
                            : (packet.codec == Codec::jpeg ? v1::Picture::JPEG : v1::Picture::H264));
  to.set_number(packet.number);
  to.set_time(packet.time.count());
  to.set_key(packet.key);
  put_size(packet.size, to);
  to.set_data(packet.bytes);
  to.set_bt709(picture.raw && picture.raw->kr < bt601.kr);
  to.set_full_range(picture.raw && picture.raw->full_range);
}

Picture get(v1::Picture& from) {
  require(v1::Picture::Format_IsValid(from.format()) && !from.data().empty(), "a picture of no known format");
  const bool is_video = from.format() == v1::Picture::H264;
  std::optional<Colour> raw;
  if (from.format() == v1::Picture::NV12) {
    require(std::ssize(from.data()) == nv12_bytes(size_of(from)), "a picture of the wrong size");
    raw.emplace(from.bt709() ? bt709 : bt601).full_range = from.full_range();
  }
  return {std::make_shared<const Packet>(Packet{.number = counted(from.number()),
                                                .time = Seconds(finite(from.time())),
                                                .key = from.key() || !is_video,
                                                .codec = is_video ? Codec::h264 : Codec::jpeg,
                                                .size = size_of(from),
                                                .bytes = std::move(*from.mutable_data())}),
          raw};
}

void put(const Status& status, v1::Message& message) {
  v1::Status& to = *message.mutable_status();
  to.set_state(status.state);
  to.set_reason(as_utf8(status.reason));
  to.set_fps(status.fps);
  to.set_delay(status.delay.count());
  to.set_dropped(status.dropped);
}

template <typename T>
T parse(std::string_view bytes) {
  require(bytes.size() <= limits::message_bytes, "more than 64 MiB");
  T message;
  require(message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())), "bytes that are not Fovea's");
  if constexpr (requires { message.version(); }) require(message.version() == version, "a version other than 1");
  return message;
}

}  // namespace

std::string topic(size_t kind, const std::optional<std::string>& stream) {
  constexpr std::array kinds{"result/", "picture/", "status/"};
  return kinds.at(kind) + (stream ? safe_name(*stream) + '/' : "");
}

std::string encode(const Message& message) {
  v1::Message to;
  to.set_version(version);
  to.set_stream(as_utf8(message.stream));
  to.set_origin(message.origin);
  to.set_sequence(message.sequence);
  std::visit([&](const auto& body) { put(body, to); }, message.body);
  return to.SerializeAsString();
}

Message decode_message(std::string_view bytes) {
  auto from = parse<v1::Message>(bytes);
  const auto with = [&](Body body) { return Message{from.stream(), from.origin(), from.sequence(), std::move(body)}; };
  if (from.has_result()) return with(get(from.result(), from.stream()));
  if (from.has_picture()) return with(get(*from.mutable_picture()));
  require(from.has_status(), "no body");
  const v1::Status& status = from.status();
  return with(
      Status{status.state(), status.reason(), finite(status.fps()), Seconds(finite(status.delay())), status.dropped()});
}

std::string encode(const Still& still) {
  v1::Still to;
  to.set_version(version);
  to.set_count(still.count);
  to.set_name(as_utf8(still.name));
  to.set_data(still.data);
  return to.SerializeAsString();
}

Still decode_still(std::string_view bytes) {
  auto from = parse<v1::Still>(bytes);
  return {counted(from.count()), from.name(), std::move(*from.mutable_data())};
}

std::string encode(const Receipt& receipt) {
  v1::Receipt to;
  to.mutable_names()->Add(receipt.names.begin(), receipt.names.end());
  to.set_flaw(as_utf8(receipt.flaw));
  to.set_refusal(receipt.refusal);
  return to.SerializeAsString();
}

Receipt decode_receipt(std::string_view bytes) {
  const auto from = parse<v1::Receipt>(bytes);
  return {{from.names().begin(), from.names().end()}, from.flaw(), from.refusal()};
}

}  // namespace fovea::wire
