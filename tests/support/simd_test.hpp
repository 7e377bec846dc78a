// What the kernels' tests share: a run for each instruction set, and memory between guard pages.
#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <string>

#include "kernels/avx512.hpp"

namespace dlcache::test {

/// Kernels without AVX-512 use AVX2 in its place, as they do outside the tests.
inline void choose_target(std::int64_t target) {
  hwy::SetSupportedTargetsForTest(target == HWY_AVX3_DL ? target | HWY_AVX2 : target);
}

/// Sends every dispatch to the Highway target that is the test's parameter.
class SimdTest : public testing::TestWithParam<std::int64_t> {
 public:
  SimdTest() { choose_target(GetParam()); }
  ~SimdTest() override { hwy::SetSupportedTargetsForTest(0); }

  static auto targets() { return testing::ValuesIn(hwy::SupportedAndGeneratedTargets()); }

  static std::string name(const testing::TestParamInfo<std::int64_t>& target) {
    return hwy::TargetName(target.param);
  }
};

/// `unaligned` starts four bytes after the first guard page.
enum class Placement : std::uint8_t { at_start, at_end, unaligned };

inline constexpr std::array kPlacements = {Placement::at_start, Placement::at_end,
                                           Placement::unaligned};

/// Bytes next to an inaccessible page, where any stray access ends the process.
class Guarded {
 public:
  Guarded(std::size_t size, Placement placement) {
    const auto page = static_cast<std::size_t>(::getpagesize());
    const std::size_t room = (size + 4 + page - 1) / page * page;
    void* start = ::mmap(nullptr, room + (2 * page), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
      throw std::bad_alloc();
    }
    mapped_ = {static_cast<std::byte*>(start), room + (2 * page)};
    open_ = mapped_.subspan(page, room);
    ::mprotect(open_.data(), room, PROT_READ | PROT_WRITE);
    std::ranges::fill(open_, kUntouched);
    bytes_ = placement == Placement::at_end
                 ? open_.last(size)
                 : open_.subspan(placement == Placement::unaligned ? 4 : 0, size);
  }
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded() { ::munmap(mapped_.data(), mapped_.size()); }

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

  /// Whether nothing was written between the bytes and the guard pages.
  [[nodiscard]] bool margins_intact() const {
    const auto untouched = [](std::byte byte) { return byte == kUntouched; };
    return std::all_of(open_.data(), bytes_.data(), untouched) &&
           std::all_of(bytes_.data() + bytes_.size(), open_.data() + open_.size(), untouched);
  }

  static constexpr std::byte kUntouched{0xa5};

 private:
  std::span<std::byte> mapped_, open_, bytes_;
};

}  // namespace dlcache::test
