#include "python/bindings/forward.hpp"

#include <nanobind/stl/array.h>

#include <deque>

#include "framework/tensor/convert.hpp"
#include "python/bindings/module.hpp"

namespace fovea::python {
namespace {

// Beyond this, outputs are copied, so that a program can keep any number.
constexpr int most_held = 16;
constexpr size_t regions_in_flight = 8;

// The array as a tensor of the input's shape, and with its scales.
Held take_input(nb::handle array, const Tensor& input) {
  const Shape& full = input.shape;
  const Shape single = !full.empty() && full[0] == 1 ? Shape(full.begin() + 1, full.end()) : full;
  const auto expected = fmt::format("{}{} for the input '{}'", input.is_yuv() ? "NV12 in " : "",
                                    form_text(input.type, input.is_yuv() ? single : full), input.name);
  Held given = take_array(array, expected);
  const Shape& shape = given.tensor.shape;
  const bool is_flat_picture = input.is_yuv() && shape == Shape{full[0] * full[1] * full[2]};
  if (given.tensor.type != input.type || (shape != full && shape != single && !is_flat_picture))
    refuse_array(given, input.type, expected);
  given.tensor = dense_tensor("", input.type, full, given.tensor.data);
  given.tensor.quantisation = input.quantisation;
  return given;
}

struct Region {
  Image image;
  PictureOptions options;
};

Region take_region(nb::handle pair) {
  std::array<float, 4> edges{};
  if (!nb::isinstance<nb::sequence>(pair) || nb::len(pair) != 2 || !nb::try_cast(nb::object(pair[1]), edges))
    throw nb::type_error("expected pairs of a picture and (left, top, right, bottom)");
  Image image = take_image(nb::object(pair[0]), &full_bt601);
  const auto order = image.colour.space == Colour::Space::rgb ? ChannelOrder::bgr : ChannelOrder::rgb;
  return {std::move(image), {.pixels = {order}, .region = Box{edges[0], edges[1], edges[2] + 1, edges[3] + 1}}};
}

// Null if the run is still under way.
const std::vector<Tensor>* wait_a_while(Run& run) {
  if (run.done()) return &run.wait();
  const WithoutGil released;
  try {
    return &run.wait(wait_slice);
  } catch (const Error&) {
    return run.done() ? &run.wait() : nullptr;
  }
}

}  // namespace

std::unique_ptr<Run> Runs::take() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    lock.unlock();
    return std::make_unique<Run>(net_);
  }
  auto run = std::move(idle_.back());
  idle_.pop_back();
  return run;
}

std::vector<Held> Runs::finish(std::unique_ptr<Run> run) {
  const std::vector<Tensor>* outputs = nullptr;
  while ((outputs = wait_a_while(*run)) == nullptr) check_signals();
  const std::shared_ptr<Run> shared(run.release(), [self = shared_from_this()](Run* done) {
    const std::scoped_lock lock(self->mutex_);
    self->idle_.emplace_back(done);
    --self->held_;
  });
  std::unique_lock lock(mutex_);
  const bool is_scarce = ++held_ > most_held;
  lock.unlock();
  std::vector<Held> tensors;
  for (const Tensor& output : *outputs) {
    // Scripts hand buffers to C functions, so none may have padding.
    if (!is_scarce && output.strides == dense_tensor("", output.type, output.shape, nullptr).strides) {
      tensors.push_back({output, shared});
      continue;
    }
    Tensor& copy = tensors.emplace_back(allocate(output.name, output.type, output.shape)).tensor;
    Tensor stored = output;
    stored.quantisation = {};
    copy.layout = output.layout;
    convert(stored, copy);
    copy.quantisation = output.quantisation;
  }
  return tensors;
}

std::vector<Held> Runs::on_arrays(const nb::tuple& arrays, const Placement& placement) {
  const auto& inputs = net_.inputs();
  if (arrays.size() != inputs.size()) {
    throw ConfigError("{} takes an array for each input ({}), and got {}", net_.name(), shapes_text(inputs),
                      arrays.size());
  }
  std::vector<Held> given(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) given[i] = take_input(arrays[i], inputs[i]);
  std::unique_ptr<Run> run;
  {
    const WithoutGil released;
    run = take();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Tensor& tensor = given[i].tensor;
      if (!inputs[i].is_yuv()) run->lend(i, tensor);
      for (int slot = 0; inputs[i].is_yuv() && slot < tensor.shape[0]; ++slot)
        run->set(i, yuv_image(tensor.slot(slot).with_layout(Layout::nv12)), {.slot = slot});
    }
    run->start_here(placement);
  }
  return finish(std::move(run));
}

std::vector<std::vector<Held>> Runs::on_regions(const nb::tuple& pairs, const Placement& placement) {
  if (net_.inputs().size() != 1)
    throw ConfigError("regions need a model with one input, and {} has {}", net_.name(), shapes_text(net_.inputs()));
  std::vector<Region> regions;
  for (const nb::handle pair : pairs) regions.push_back(take_region(pair));
  for (size_t i = 1; i < regions.size(); ++i) {
    const auto place = [&](size_t at) {
      return std::pair(regions[at].image.components[0].plane, regions[at].image.geometry);
    };
    if (place(i) != place(i - 1)) continue;
    if (!regions[i - 1].options.frame) regions[i - 1].options.frame = std::make_shared<int>();
    regions[i].options.frame = regions[i - 1].options.frame;
  }
  std::vector<std::vector<Held>> results;
  std::deque<std::unique_ptr<Run>> started;
  while (results.size() < regions.size()) {
    for (size_t next = results.size() + started.size(); next < regions.size() && started.size() < regions_in_flight;
         ++next) {
      const WithoutGil released;
      Run& run = *started.emplace_back(take());
      run.set(0, regions[next].image, regions[next].options);
      run.start(placement);
    }
    results.push_back(finish(std::move(started.front())));
    started.pop_front();
    check_signals();
  }
  return results;
}

}  // namespace fovea::python
