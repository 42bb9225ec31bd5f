#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "framework/image/geometry.hpp"
#include "framework/tracking/tuning.hpp"

namespace fovea {

// Where a box is and how it moves: Kalman filters of constant speed for its centre and for its sides, driven by elapsed
// time. The noise grows with the size of the box.
class Motion {
 public:
  // How far a box is from the expected one, in squared standard deviations.
  struct Error {
    float centre;
    float sides;
  };

  explicit Motion(const Box& box)
      : size_(std::sqrt(box.area())),
        centre_{{box.centre_x(), box.centre_y()}, {}, variance(tuning::centre_noise), 0, variance(tuning::first_speed)},
        sides_{{box.width(), box.height()}, {}, variance(tuning::side_noise), 0, variance(tuning::first_growth)} {}

  [[nodiscard]] Box box() const {
    const auto side = [&](size_t axis) { return std::max(sides_.value[axis], size_ / 100); };
    return Box::centred(centre_.value[0], centre_.value[1], side(0), side(1));
  }
  [[nodiscard]] float size() const { return size_; }  // when it was last seen
  // The variance of a detection's centre about the expected one.
  [[nodiscard]] float spread() const { return centre_.variance + variance(tuning::centre_noise); }

  [[nodiscard]] Error error(const Box& found) const {
    return {centre_.squared_error(found.centre_x(), found.centre_y()) / spread(),
            sides_.squared_error(found.width(), found.height()) / (sides_.variance + variance(tuning::side_noise))};
  }

  void predict(float seconds) {
    const float trust = 1 / (1 + (centre_.speed_variance / variance(1)));  // in the speed
    const float rush = trust * std::max(0.0F, (std::abs(centre_.speed[1]) / size_) - tuning::walking_rise);
    centre_.predict(seconds, variance(tuning::centre_stray),
                    variance(tuning::centre_swerve + (rush * tuning::centre_rush)));
    sides_.predict(seconds, variance(tuning::side_stray), variance(tuning::side_swerve + (rush * tuning::side_rush)));
    const float growth = std::clamp(seconds * (sides_.speed[0] + sides_.speed[1]) / (2 * size_), -0.1F, 0.1F);
    for (Filter* filter : {&centre_, &sides_}) {
      for (float& speed : filter->speed) speed *= 1 + (std::min(rush, 1.0F) * tuning::nearing_power * growth);
    }
  }

  // At rest in this place.
  static Motion standing(const Box& box) {
    Motion motion(box);
    motion.centre_.speed_variance = motion.variance(tuning::starting_speed);
    return motion;
  }

  [[nodiscard]] Box box_in(float seconds) const {
    const auto later = [&](const Filter& filter, size_t axis) {
      return filter.value[axis] + (seconds * filter.speed[axis]);
    };
    return Box::centred(later(centre_, 0), later(centre_, 1), later(sides_, 0), later(sides_, 1));
  }
  // In sizes a second.
  [[nodiscard]] float speed() const { return std::hypot(centre_.speed[0], centre_.speed[1]) / size_; }

  void shift(float x, float y) {
    centre_.value[0] += x;
    centre_.value[1] += y;
  }

  // A weak box, or one of the wrong size, is often of a part of the object, and counts for less.
  void correct(const Box& found, float score) {
    const float noisier =
        1 + (tuning::doubt_noise * (1 - score)) + (tuning::misfit_noise * std::sqrt(error(found).sides));
    centre_.correct({found.centre_x(), found.centre_y()}, variance(noisier * tuning::centre_noise));
    sides_.correct({found.width(), found.height()}, variance(noisier * tuning::side_noise));
    size_ = std::sqrt(box().area());
  }

  // By the place alone, with this standard deviation in sizes.
  void correct_centre(const Box& found, float noise) {
    centre_.correct({found.centre_x(), found.centre_y()}, variance(noise));
  }

 private:
  // Two values with one uncertainty.
  struct Filter {
    std::array<float, 2> value;
    std::array<float, 2> speed;
    float variance;
    float covariance;
    float speed_variance;

    [[nodiscard]] float squared_error(float x, float y) const {
      return ((x - value[0]) * (x - value[0])) + ((y - value[1]) * (y - value[1]));
    }

    void predict(float t, float stray, float swerve) {
      for (size_t axis = 0; axis < 2; ++axis) value[axis] += t * speed[axis];
      variance += t * ((2 * covariance) + stray + (t * (speed_variance + (t * swerve / 3))));
      covariance += t * (speed_variance + (t * swerve / 2));
      speed_variance += t * swerve;
    }

    void correct(const std::array<float, 2>& found, float noise) {
      const float gain = variance / (variance + noise);
      const float speed_gain = covariance / (variance + noise);
      for (size_t axis = 0; axis < 2; ++axis) {
        speed[axis] += speed_gain * (found[axis] - value[axis]);
        value[axis] += gain * (found[axis] - value[axis]);
      }
      speed_variance -= speed_gain * covariance;
      covariance *= 1 - gain;
      variance *= 1 - gain;
    }
  };

  [[nodiscard]] float variance(float sizes) const { return sizes * sizes * size_ * size_; }

  float size_;
  Filter centre_;
  Filter sides_;
};

}  // namespace fovea
