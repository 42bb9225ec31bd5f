// For tests of elements. The marker model finds the box around the red pixels of a frame.
#pragma once

#include <gst/check/gstharness.h>

#include <mutex>
#include <string>
#include <vector>

#include "framework/result/result.hpp"
#include "plugins/base/ref.hpp"
#include "tests/support/common.hpp"

namespace fovea::gst {

// The path of a generated model, quoted for a pipeline description.
std::string model(const std::string& name);

std::string rgb_caps(Size size);

// A black RGB frame with a red box, timed as frame `number` at 25 fps.
GstBuffer* marked_frame(Size size, const Rect& marker, int number = 0);

// Elements between a test source and a test sink.
class Harness {
 public:
  explicit Harness(const std::string& description, bool live = false);
  ~Harness();
  Harness(const Harness&) = delete;
  Harness& operator=(const Harness&) = delete;

  operator GstHarness*() const { return harness_; }  // NOLINT(google-explicit-constructor): for the harness's C API
  [[nodiscard]] GstElement* element() const { return harness_->element; }

  void set_size(Size size) const;
  [[nodiscard]] Ref<GstBuffer> pull() const;
  [[nodiscard]] FrameResult pull_result() const;
  // The next message of this type, which may be one that is still to come.
  [[nodiscard]] Ref<GstMessage> await(GstMessageType type) const;

 private:
  Ref<GstBus> bus_;
  GstHarness* harness_;
};

// A whole pipeline. If its last element is named "last", the results that leave it are collected.
class Pipeline {
 public:
  explicit Pipeline(const std::string& description);
  ~Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  [[nodiscard]] GstElement* get() const { return pipeline_.get(); }
  void set_state(GstState state) const;
  // Plays until the end, and returns the first error or nothing.
  std::string run();
  std::vector<FrameResult> take_results();

 private:
  std::mutex mutex_;  // guards results_
  std::vector<FrameResult> results_;
  Ref<GstElement> pipeline_;
};

}  // namespace fovea::gst
