// Collects the values that occur in a mask. Values beyond 16 bits are instance ids, and left out.
#pragma once

#include <cstdint>
#include <opencv2/core.hpp>
#include <span>
#include <vector>

namespace dlcache {

class MaskValues {
 public:
  /// Takes some of the mask's rows, which must be contiguous.
  void add(const cv::Mat& rows) {
    switch (rows.depth()) {
      case CV_8U:
        mark<std::uint8_t>(rows);
        break;
      case CV_16U:
        mark<std::uint16_t>(rows);
        break;
      case CV_16S:
        mark<std::int16_t>(rows);
        break;
      default:
        mark<std::int32_t>(rows);
    }
  }

  [[nodiscard]] std::vector<int> list() const {
    std::vector<int> values;
    for (std::size_t i = 0; i < seen_.size(); ++i) {
      if (seen_[i] != 0) {
        values.push_back(static_cast<int>(i) + kMin);
      }
    }
    return values;
  }

 private:
  static constexpr int kMin = INT16_MIN;
  static constexpr int kMax = UINT16_MAX;

  template <typename T>
  void mark(const cv::Mat& rows) {
    std::uint8_t* zero = &seen_[-kMin];
    for (const int value : std::span(rows.ptr<T>(), rows.total())) {
      if (value >= kMin && value <= kMax) {
        zero[value] = 1;
      }
    }
  }

  std::vector<std::uint8_t> seen_ = std::vector<std::uint8_t>(kMax - kMin + 1);
};

}  // namespace dlcache
