#include "plugins/meta/tensor_export.hpp"

#include <fmt/ranges.h>

#include "framework/support/error.hpp"
#include "postprocess/parts/boxes.hpp"

#ifdef FOVEA_HAS_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

namespace fovea::gst {

bool wants_tensors(GstPad* src) {
  const Ref<GstCaps> caps(gst_pad_peer_query_caps(src, nullptr));
  return gst_caps_get_size(caps.get()) > 0 && gst_structure_has_field(gst_caps_get_structure(caps.get(), 0), "tensors");
}

Ref<GstCaps> without_tensors(GstCaps* caps) {
  Ref<GstCaps> plain(gst_caps_copy(caps));
  for (guint i = 0; i < gst_caps_get_size(plain.get()); ++i) {
    gst_structure_remove_field(gst_caps_get_structure(plain.get(), i), "tensors");
  }
  return plain;
}

#ifdef FOVEA_HAS_ANALYTICS

namespace {

constexpr const char* yolo_id = "yolo-v8-out";

// yolov8tensordec takes its boxes to be in pixels of the frame, which Fovea has not scaled to the model's size.
void move_boxes_to_frame(const Job& job, const Tensor& tensor, std::vector<float>& values) {
  const Table table = Table(tensor, 1).slice(0, 4);
  const Affine to_frame = to_input_pixels(job.model()->recipe().boxes, job.view().input).then(job.view().to_frame);
  for (int cell = 0; cell < table.cells(); ++cell) {
    const Box box = to_frame(centred_box(table, cell));
    const std::array fields{(box.left + box.right) / 2, (box.top + box.bottom) / 2, box.width(), box.height()};
    for (size_t field = 0; field < fields.size(); ++field) values[(field * table.cells()) + cell] = fields[field];
  }
}

}  // namespace

TensorExport::TensorExport(const Model& model)
    : group_(model.info().group), ids_(model.info().outputs), shapes_(model.graph().output_tensors().tensors) {
  const bool is_plain_yolo = model.family().name() == "yolov8" && shapes_.size() == 1 && shapes_[0].rank() == 3 &&
                             shapes_[0].shape[1] == 4 + model.class_count().value_or(0);
  if (ids_.empty() && is_plain_yolo) {
    group_ = yolo_id;
    ids_[shapes_[0].name] = {yolo_id, true};
  }
  if (ids_.empty() || group_.empty()) {
    throw ConfigError("{0}: GStreamer's decoders need a group-id and an id for each output; give them in {0}.modelinfo",
                      model.name());
  }
  std::erase_if(shapes_, [&](const Tensor& tensor) { return !ids_.contains(tensor.name); });
}

Ref<GstCaps> TensorExport::described_in(GstCaps* caps) const {
  GValue tensors = G_VALUE_INIT;
  g_value_init(&tensors, GST_TYPE_UNIQUE_LIST);
  for (const Tensor& tensor : shapes_) {
    Shape shape = tensor.shape;
    std::ranges::replace(shape, -1, 0);
    const auto& [id, column_major] = ids_.at(tensor.name);
    const Ref<GstCaps> one(
        gst_caps_from_string(fmt::format("tensor/strided, type=float32, dims-order={}-major, dims=(int)<{}>",
                                         column_major ? "col" : "row", fmt::join(shape, ","))
                                 .c_str()));
    gst_caps_set_simple(one.get(), "tensor-id", G_TYPE_STRING, id.c_str(), nullptr);
    GValue value = G_VALUE_INIT;
    gst_value_set_caps(g_value_init(&value, GST_TYPE_CAPS), one.get());
    gst_value_unique_list_append_and_take_value(&tensors, &value);
  }
  GstStructure* groups = gst_structure_new_empty("tensorgroups");
  gst_structure_take_value(groups, group_.c_str(), &tensors);
  Ref<GstCaps> described(gst_caps_copy(caps));
  gst_caps_set_simple(described.get(), "tensors", GST_TYPE_STRUCTURE, groups, nullptr);
  gst_structure_free(groups);
  return described;
}

void TensorExport::attach(const Job& job, GstBuffer* frame) const {
  std::vector<std::pair<const Tensor*, std::vector<float>>> copies;
  for (const auto& tensor : job.outputs().tensors) {
    if (!ids_.contains(tensor.name)) continue;
    auto& values = copies.emplace_back(&tensor, real_values(tensor)).second;
    if (ids_.at(tensor.name).id == yolo_id) move_boxes_to_frame(job, tensor, values);
  }
  auto** tensors = g_new(GstTensor*, copies.size());
  for (size_t i = 0; i < copies.size(); ++i) {
    auto& [tensor, values] = copies[i];
    const auto& [id, column_major] = ids_.at(tensor->name);
    std::vector<gsize> sides(tensor->shape.begin(), tensor->shape.end());
    tensors[i] = gst_tensor_alloc(sides.size());
    tensors[i]->id = g_quark_from_string(id.c_str());
    tensors[i]->layout = GST_TENSOR_LAYOUT_CONTIGUOUS;
    tensors[i]->data_type = GST_TENSOR_DATA_TYPE_FLOAT32;
    tensors[i]->data = wrap_in_buffer(std::move(values));
    tensors[i]->dims_order = column_major ? GST_TENSOR_DIM_ORDER_COL_MAJOR : GST_TENSOR_DIM_ORDER_ROW_MAJOR;
    std::ranges::copy(sides, &tensors[i]->dims[0]);
  }
  gst_tensor_meta_set(gst_buffer_add_tensor_meta(frame), copies.size(), tensors);
}

#else

TensorExport::TensorExport(const Model& /*model*/) {
  throw ConfigError("this Fovea was built without GStreamer's analytics library, so it cannot attach tensors");
}

Ref<GstCaps> TensorExport::described_in(GstCaps* caps) const {
  return Ref<GstCaps>(gst_caps_ref(caps));
}

void TensorExport::attach(const Job& /*job*/, GstBuffer* /*frame*/) const {}

#endif

}  // namespace fovea::gst
