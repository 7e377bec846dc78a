// Every 16 bytes of output come from one load of stored bytes. A table, which the codes index, says
// which stored bytes each 16-bit lane needs. One multiplier then shifts the lane left, and another
// shifts it right, by taking the high half of the product. No instruction is particular to x86.
#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/band.hpp"
#include "kernels/packed_cells.hpp"
#include "kernels/transpose.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/unpack_cells.cpp"
#include <hwy/foreach_target.h>

#include "kernels/planes-inl.hpp"
#include "kernels/running_sum-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

constexpr std::size_t kWidth = kCellWidth;
/// The load of the last group may go this far past the block's end.
constexpr std::size_t kOverread = 16;

/// How to unpack 16 bytes: two groups of 8-bit values, or one group of 16-bit values.
struct alignas(64) Unpacking {
  using Bytes = std::array<std::uint8_t, 16>;

  /// The stored bytes that go into each lane.
  Bytes places;
  /// For 8-bit values, the multipliers that shift the odd values left. For 16-bit values, the
  /// stored bytes that come before those of `places`.
  Bytes upper;
  /// The multipliers that shift right.
  Bytes factors;
  /// These have the bytes of two 8-bit groups, or of one 16-bit group.
  std::array<std::uint8_t, 2> masks, least;
  std::uint32_t stored_bytes;
  /// This fills the 16 bytes that are loaded from `masks` on.
  std::uint64_t unused;
};

constexpr void set_lane(Unpacking::Bytes& bytes, int lane, int value) {
  bytes[2 * static_cast<std::size_t>(lane)] = static_cast<std::uint8_t>(value);
  bytes[(2 * static_cast<std::size_t>(lane)) + 1] = static_cast<std::uint8_t>(value >> 8);
}

/// Returns the shuffle that puts stored byte `last` in a lane, below the byte before it. What lies
/// outside the load is never used, so any byte will do there.
constexpr int lane_ending_at(int last) { return (last & 15) | (((last - 1) & 15) << 8); }

constexpr Unpacking unpacking_of_bytes(std::size_t two_codes) {
  Unpacking result = {};
  for (const std::size_t group : {0U, 1U}) {
    const auto [bits, least] = kByteCodes[(two_codes >> (4 * group)) % 16];
    for (int pair = 0; pair < 4 && bits > 0; ++pair) {
      const int lane = (4 * static_cast<int>(group)) + pair;
      const int end = (8 * static_cast<int>(result.stored_bytes)) + (2 * (pair + 1) * bits);
      const int spare = -end & 7;
      set_lane(result.places, lane, lane_ending_at((end - 1) / 8));
      set_lane(result.upper, lane, 1 << (8 - spare));
      set_lane(result.factors, lane, 1 << (16 - spare - bits));
    }
    result.masks[group] = static_cast<std::uint8_t>((1 << bits) - 1);
    result.least[group] = static_cast<std::uint8_t>(least);
    result.stored_bytes += static_cast<std::uint32_t>(bits);
  }
  return result;
}

constexpr Unpacking unpacking_of_words(std::size_t code) {
  Unpacking result = {};
  const auto [bits, least] = kWordCodes[code];
  for (int lane = 0; lane < 8; ++lane) {
    // A multiplier cannot shift right by 0, so a value that ends with a byte takes the next too.
    const int end = (lane + 1) * bits;
    set_lane(result.places, lane, lane_ending_at(end / 8));
    set_lane(result.upper, lane, lane_ending_at((end / 8) - 2));
    set_lane(result.factors, lane, 1 << (8 + (end % 8)));
  }
  for (const std::size_t byte : {0U, 1U}) {
    result.masks[byte] = static_cast<std::uint8_t>(((1 << bits) - 1) >> (8 * byte));
    result.least[byte] = static_cast<std::uint8_t>(least >> (8 * byte));
  }
  result.stored_bytes = static_cast<std::uint32_t>(bits);
  return result;
}

template <typename T>
constexpr auto kUnpackings = [] {
  std::array<Unpacking, sizeof(T) == 1 ? 256 : 16> table = {};
  for (std::size_t i = 0; i < table.size(); ++i) {
    table[i] = sizeof(T) == 1 ? unpacking_of_bytes(i) : unpacking_of_words(i);
  }
  return table;
}();

/// Returns the shuffle that spreads two bytes, such as `Unpacking::masks`, over their values.
template <typename T, std::size_t kFirst>
HWY_INLINE U8 spreading() {
  HWY_ALIGN static constexpr auto kPlaces = [] {
    std::array<std::uint8_t, kVectorBytes> places = {};
    for (std::size_t i = 0; i < places.size(); ++i) {
      places[i] = static_cast<std::uint8_t>(kFirst + ((sizeof(T) == 1 ? i / 8 : i) % 2));
    }
    return places;
  }();
  return hn::Load(u8, kPlaces.data());
}

/// Reads the residuals of one block in order.
template <typename T>
struct BlockReader {
  const std::uint8_t* codes;
  const std::uint8_t* groups;

  /// Returns the next vector, which starts at this many times 16 bytes of the block's values.
  HWY_INLINE hn::Vec<Tag<T>> next(std::size_t at) {
    const U8 mask_places = spreading<T, 0>();
    const U8 least_places = spreading<T, 2>();
    const auto unpacking = [&](std::size_t i) -> const Unpacking& {
      return kUnpackings<T>[sizeof(T) == 1 ? codes[i] : (codes[i / 2] >> (i % 2 * 4)) % 16U];
    };
    const Unpacking& first = unpacking(at);
    const Unpacking& second = unpacking(at + kBlocks - 1);
    const U8 stored = load_blocks(groups, groups + first.stored_bytes);
    groups += first.stored_bytes + (kBlocks == 2 ? second.stored_bytes : 0);
    const auto part = [&](std::size_t offset) HWY_ATTR {
      return load_blocks(reinterpret_cast<const std::uint8_t*>(&first) + offset,
                         reinterpret_cast<const std::uint8_t*>(&second) + offset);
    };
    const U16 lanes = hn::BitCast(u16, shuffle(stored, part(offsetof(Unpacking, places))));
    const U8 upper = part(offsetof(Unpacking, upper));
    const U16 factors = hn::BitCast(u16, part(offsetof(Unpacking, factors)));
    const U8 ranges = part(offsetof(Unpacking, masks));
    U8 values = hn::BitCast(u8, hn::MulHigh(lanes, factors));
    if constexpr (sizeof(T) == 1) {
      values = hn::OddEven(hn::BitCast(u8, hn::Mul(lanes, hn::BitCast(u16, upper))), values);
    } else {
      const U16 before = hn::BitCast(u16, shuffle(stored, upper));
      values = hn::Or(values, hn::BitCast(u8, hn::Mul(before, factors)));
    }
    return hn::Add(hn::BitCast(Tag<T>(), hn::And(values, shuffle(ranges, mask_places))),
                   hn::BitCast(Tag<T>(), shuffle(ranges, least_places)));
  }
};

/// Adds green back, and interleaves one vector of each channel.
template <typename T, std::size_t kChannels>
HWY_INLINE void store_pixels(const std::array<hn::Vec<Tag<T>>, kChannels>& planes,
                             const PlaneShuffles& shuffles, T* out) {
  constexpr Tag<T> d;
  if constexpr (kChannels == 1) {
    hn::StoreU(planes[0], d, out);
  } else {
    const auto red = hn::Add(planes[0], planes[1]);
    const auto blue = hn::Add(planes[2], planes[1]);
    if constexpr (kChannels == 4) {
      hn::StoreInterleaved4(red, planes[1], blue, planes[3], d, out);
    } else if constexpr (sizeof(T) == 2) {
      hn::StoreInterleaved3(red, planes[1], blue, d, out);
    } else {
      const Planes colours = {red, planes[1], blue};
      shuffles.join({&colours, 1}, out);
    }
  }
}

/// Decodes cells of kChannels blocks, one after the other.
template <typename T, std::size_t kChannels>
class CellReader {
 public:
  explicit CellReader(const CellRun& run)
      : run_(&run),
        stored_(reinterpret_cast<const std::uint8_t*>(run.chunk.data()) + run.offset),
        size_(run.sizes.data()) {}

  /// Writes the wanted rows of the next cell, `stride` bytes apart.
  HWY_INLINE bool read(std::byte* out, std::int64_t stride) {
    const Slice rows = run_->rows;
    Blocks blocks;
    std::array<const std::uint8_t*, kChannels> ends;
    Row row;
    const std::uint8_t* ahead = stored_ + run_->lookahead;
    bool flat = true;
#pragma GCC unroll 4
    for (std::size_t c = 0; c < kChannels; ++c) {
      const std::size_t size = *size_++;
      if (size < sizeof(T) || size > kMaxBytes) {
        return false;
      }
      T seed = 0;
      std::memcpy(&seed, stored_, sizeof(T));
      for (Pixels& pixels : row) {
        pixels[c] = hn::Set(d, seed);
      }
      flat = flat && size == sizeof(T);
      ends[c] = open(c, size, blocks[c]);
    }
    if (flat) {
      for (std::int64_t y = rows.start; y < rows.stop; ++y, out += stride) {
        store_row(row, out);
      }
      return true;
    }

    const std::size_t pace =
        static_cast<std::size_t>(stored_ + run_->lookahead - ahead) / kCellHeight;
    add_first_row(blocks, row);
#pragma GCC unroll 1
    for (std::int64_t y = 0; y < rows.stop; ++y) {
      __builtin_prefetch(ahead);
      if constexpr (kChannels * sizeof(T) > 1) {
        __builtin_prefetch(ahead + (pace / 2));
      }
      ahead += pace;
      if (y >= rows.start) {
        store_row(row, out);
        out += stride;
      }
      if (y + 1 == rows.stop) {
        break;
      }
      add_next_row(blocks, row);
    }
    bool sound = true;
#pragma GCC unroll 4
    for (std::size_t c = 0; c < kChannels; ++c) {
      sound &=
          rows.stop == run_->height ? blocks[c].groups == ends[c] : blocks[c].groups <= ends[c];
    }
    return sound;
  }

 private:
  static constexpr Tag<T> d = {};
  static constexpr std::size_t kLanes = kVectorBytes / sizeof(T);
  static constexpr std::size_t kInRow = kWidth / kLanes;
  static constexpr std::size_t kMaxBytes = max_block_bytes(sizeof(T));
  using Pixels = std::array<hn::Vec<Tag<T>>, kChannels>;
  using Row = std::array<Pixels, kInRow>;
  using Blocks = std::array<BlockReader<T>, kChannels>;

  /// Turns a row of seeds into the cell's first row.
  HWY_INLINE static void add_first_row(Blocks& blocks, Row& row) {
#pragma GCC unroll 4
    for (std::size_t c = 0; c < kChannels; ++c) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < kInRow; ++i) {
        const auto left = i == 0 ? row[0][c] : spread_last(row[i - 1][c]);
        row[i][c] = hn::Add(left, running_sum<T>(blocks[c].next(i * kBlocks)));
      }
    }
  }

  HWY_INLINE static void add_next_row(Blocks& blocks, Row& row) {
#pragma GCC unroll 4
    for (std::size_t c = 0; c < kChannels; ++c) {
      blocks[c].codes += 2;
#pragma GCC unroll 4
      for (std::size_t i = 0; i < kInRow; ++i) {
        row[i][c] = hn::Add(row[i][c], blocks[c].next(i * kBlocks));
      }
    }
  }

  HWY_INLINE static hn::Vec<Tag<T>> spread_last(hn::Vec<Tag<T>> values) {
    HWY_ALIGN std::array<T, kLanes> lanes;
    hn::Store(values, d, lanes.data());
    return hn::Set(d, lanes.back());
  }

  /// Points `block` at the next block, and returns where its groups must end.
  HWY_INLINE const std::uint8_t* open(std::size_t channel, std::size_t size,
                                      BlockReader<T>& block) {
    static constexpr std::array<std::uint8_t, 2 * kCellHeight> kZeros = {};
    const std::uint8_t* start = std::exchange(stored_, stored_ + size);
    if (size == sizeof(T)) {
      block = {kZeros.data(), kZeros.data()};
      return kZeros.data();
    }
    // Forged codes may ask for more bytes than the block has, which must not leave the chunk.
    if (std::to_address(run_->chunk.end()) - reinterpret_cast<const std::byte*>(start) <
        std::ssize(copies_[channel])) {
      start = static_cast<std::uint8_t*>(std::memcpy(copies_[channel].data(), start, size));
    }
    block = {start + sizeof(T), start + sizeof(T) + (2 * run_->height)};
    return start + size;
  }

  HWY_INLINE void store_row(const Row& row, std::byte* out) const {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kInRow; ++i) {
      store_pixels<T, kChannels>(row[i], shuffles_,
                                 reinterpret_cast<T*>(out) + (i * kLanes * kChannels));
    }
  }

  PlaneShuffles shuffles_;
  const CellRun* run_;
  const std::uint8_t* stored_;
  const std::uint16_t* size_;
  std::array<std::array<std::uint8_t, kMaxBytes + kOverread>, kChannels> copies_;
};

/// Decodes the run as if it had kChannels channels. Cells are written `step` bytes apart.
template <typename T, std::size_t kChannels>
[[gnu::noinline]] bool unpack_interleaved(const CellRun& run, std::size_t step) {
  CellReader<T, kChannels> reader(run);
  for (std::size_t cell = 0; cell < run.sizes.size() / kChannels; ++cell) {
    if (!reader.read(run.out + (cell * step), run.stride)) {
      return false;
    }
  }
  return true;
}

/// Serves any channel count. The channels of a cell are decoded apart, and then transposed.
template <typename T>
bool unpack_planes(const CellRun& run) {
  const auto area = static_cast<std::size_t>(run.rows.size()) * kWidth;
  const Band planes(per_thread<std::vector<std::uint8_t>, struct CellPlanes>(), area * sizeof(T),
                    run.channels);
  const auto pixel = static_cast<std::int64_t>(run.channels * sizeof(T));
  CellRun cell = run;
  cell.out = planes.row<std::byte>(0);
  cell.stride = kWidth * sizeof(T);
  std::byte* out = run.out;
  for (std::size_t first = 0; first < run.sizes.size(); first += run.channels) {
    cell.sizes = run.sizes.subspan(first, run.channels);
    if (!unpack_interleaved<T, 1>(cell, planes.stride)) {
      return false;
    }
    cell.offset = std::accumulate(cell.sizes.begin(), cell.sizes.end(), cell.offset);
    for (std::size_t c = 0; c <= 2 && run.channels >= 3; c += 2) {
      T* plane = planes.row<T>(c);
      std::transform(plane, plane + area, planes.row<T>(1), plane, std::plus<T>());
    }
    for (std::int64_t y = 0; y < run.rows.size(); ++y) {
      transpose({planes.row<T>(0) + (y * kCellWidth), static_cast<std::int64_t>(planes.stride),
                 out + (y * run.stride), pixel, static_cast<std::int64_t>(run.channels), kCellWidth,
                 sizeof(T)});
    }
    out += kCellWidth * pixel;
  }
  return true;
}

template <typename T>
bool unpack_as(const CellRun& run) {
  const std::size_t step = kWidth * run.channels * sizeof(T);
  switch (run.channels) {
    case 1:
      return unpack_interleaved<T, 1>(run, step);
    case 3:
      return unpack_interleaved<T, 3>(run, step);
    case 4:
      return unpack_interleaved<T, 4>(run, step);
    default:
      return unpack_planes<T>(run);
  }
}

}  // namespace

bool unpack_any_cells(const CellRun& run) {
  return run.element_bytes == 1 ? unpack_as<std::uint8_t>(run) : unpack_as<std::uint16_t>(run);
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(unpack_any_cells);

bool unpack_cells(const CellRun& run) { return HWY_DYNAMIC_DISPATCH(unpack_any_cells)(run); }

}  // namespace dlcache
#endif
