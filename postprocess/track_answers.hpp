#pragma once

#include <unordered_map>

#include "framework/tracking/answers.hpp"
#include "postprocess/decoder.hpp"
#include "postprocess/gallery.hpp"

namespace fovea {

// Combines what one model says about the tracks of one stream.
class TrackAnswers {
 public:
  // Takes what the model found on a frame, and returns what to attach. Each tracked object gets all answers so far in
  // place of the newest, but its embedding only when that has changed. The result's track records are completed.
  // The gallery may be null.
  std::vector<Attachment> combine(std::vector<Attachment> attachments, FrameResult& result, const Gallery* gallery);

 private:
  struct Known {
    Answers answers;
    Findings combined;
    bool is_fresh = false;
  };

  std::unordered_map<std::int64_t, Known> tracks_;
};

}  // namespace fovea
