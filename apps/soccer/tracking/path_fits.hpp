// Least-squares fits to a short stretch of a path, for its place and velocity at time 0.
#pragma once

#include <array>

#include "apps/soccer/tracking/frame.hpp"

namespace cep::soccer {

/// A straight line, at a steady speed.
class line_fit {
 public:
  void add(double seconds, point at) {
    count_ += 1;
    times_ += seconds;
    squares_ += seconds * seconds;
    places_ = places_ + at;
    products_ = products_ + at * seconds;
  }

  double count() const { return count_; }
  /// These need places at two times. `origin` is the place at time 0.
  point velocity() const {
    return (products_ * count_ - places_ * times_) * (1 / (squares_ * count_ - times_ * times_));
  }
  point origin() const { return (places_ - velocity() * times_) * (1 / count_); }
  /// The variance of a coordinate of the velocity, if that of each place is 1.
  double velocity_variance() const { return count_ / (squares_ * count_ - times_ * times_); }

 private:
  double count_ = 0;
  double times_ = 0;
  double squares_ = 0;
  point places_;
  point products_;
};

/// A cubic, which follows a turn that a line would cut: the filter of Savitzky and Golay. Its
/// places come in pairs around time 0, so that the odd and the even terms can be fitted apart.
class cubic_fit {
 public:
  explicit cubic_fit(point middle) : moments_{middle} {}

  void add(double seconds, point before, point after) {
    const double square = seconds * seconds;
    const point sum = after + before;
    const point difference = (after - before) * seconds;
    powers_ = {powers_[0] + 2, powers_[1] + 2 * square, powers_[2] + 2 * square * square,
               powers_[3] + 2 * square * square * square};
    moments_ = {moments_[0] + sum, moments_[1] + difference, moments_[2] + sum * square,
                moments_[3] + difference * square};
  }

  double count() const { return powers_[0]; }
  /// These need two pairs, and mean what they do for a line.
  point velocity() const {
    return (moments_[1] * powers_[3] - moments_[3] * powers_[2]) * (1 / odd_determinant());
  }
  point origin() const {
    return (moments_[0] * powers_[2] - moments_[2] * powers_[1]) *
           (1 / (powers_[0] * powers_[2] - powers_[1] * powers_[1]));
  }
  double velocity_variance() const { return powers_[3] / odd_determinant(); }

 private:
  double odd_determinant() const { return powers_[1] * powers_[3] - powers_[2] * powers_[2]; }

  /// The sums of the times to the powers 0, 2, 4 and 6.
  std::array<double, 4> powers_{1};
  /// The sums of the places, times their times to the powers 0 to 3.
  std::array<point, 4> moments_;
};

}  // namespace cep::soccer
