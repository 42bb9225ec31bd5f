#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "framework/draw/canvas.hpp"
#include "framework/result/result.hpp"

namespace fovea {

// Draws the results of one stream, whose trails it remembers.
class Painter {
 public:
  // The result is in the upright frame, which it fits to the canvas.
  void draw(Canvas& canvas, FrameResult result);

 private:
  struct Word {
    Stencil stencil;
    int top = 0;
  };

  void draw_findings(Canvas& canvas, const Findings& found);
  void draw_object(Canvas& canvas, const Object& object);
  void draw_trails(Canvas& canvas, const FrameResult& result);
  void draw_counter(Canvas& canvas, const Counter& counter);
  // On a plate whose bottom left corner is there, or as near as the frame allows.
  void draw_words(Canvas& canvas, const std::vector<std::string>& words, int x, int y, Rgb colour);

  int letter_size_ = 0;
  int pen_ = 2;
  std::unordered_map<std::string, Word> words_;
  std::map<std::int64_t, std::deque<TrackRecord::Step>> trails_;
};

}  // namespace fovea
