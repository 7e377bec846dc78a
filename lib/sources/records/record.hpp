// A record is a sample that comes whole, with a value for each of any fields, where a layout's item
// is an image file with labels. WebDataset shards and everything that Python reads give records.
#pragma once

#include <optional>
#include <vector>

#include "sources/container.hpp"
#include "sources/inventory.hpp"
#include "store/grid.hpp"

namespace dlcache {

/// How a source writes its boxes. The `relative` forms are in fractions of the image.
enum class BoxFormat : std::uint8_t {
  xyxy,
  xywh,
  cxcywh,
  relative_xyxy,
  relative_xywh,
  relative_cxcywh
};

template <>
struct Names<BoxFormat> {
  static constexpr std::array kAll = {"xyxy",          "xywh",          "cxcywh",
                                      "relative-xyxy", "relative-xywh", "relative-cxcywh"};
};

/// One field of a source's records.
struct RecordField {
  Field field;
  /// Whether an image's dtype and channels are left to its pixels and the build's options.
  bool is_open = false;
  /// Whether its values are cheap and are read by every build. A record's stamp covers the others.
  bool is_light = false;
  /// Whether this is an array that seems to hold coordinates, which resizing would make wrong.
  bool may_be_coordinates = false;
  /// If this is set, the boxes are converted, checked against the image and clipped.
  std::optional<BoxFormat> box_format;
};

/// A record's value for one field.
struct RecordValue {
  /// A `file` is an encoded image, and a `picture` its decoded pixels: both get a build's usual
  /// conversions. An `array` keeps its bands. A value in `rows` is too large to hold.
  enum class Form : std::uint8_t { array, picture, file, rows };

  Form form = Form::array;
  /// A file has neither of these two.
  DType dtype = DType::uint8;
  Extents shape;
  std::string bytes;
  std::shared_ptr<const ByteReader> file;
};

/// It has a value for each field, in their order.
using RecordValues = std::vector<RecordValue>;

/// Any threads may use it at once. Its methods throw Error for a bad record, which a build may
/// skip, and SourceFailure for anything else.
class RecordReader {
 public:
  RecordReader() = default;
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  virtual ~RecordReader() = default;

  /// The stamp is zero if nothing but reading the record tells whether it has changed.
  [[nodiscard]] virtual Stamp stamp(std::int64_t index) const = 0;

  /// If the record is computed from files of its own, this hashes them and all else that decides
  /// it. Otherwise it returns zero.
  [[nodiscard]] virtual Fingerprint hash_inputs(std::int64_t /*index*/,
                                                const Heartbeat& /*heartbeat*/) const {
    return {};
  }

  /// Returns nothing past the end of a source that could not be counted. With `only_light`, the
  /// values of the other fields are empty.
  [[nodiscard]] virtual std::optional<RecordValues> read(std::int64_t index, bool only_light,
                                                         const Heartbeat& heartbeat) const = 0;

  /// Reads a part of a value whose form is `rows`.
  virtual void read_rows(std::int64_t /*index*/, std::size_t /*field*/, Slice /*rows*/,
                         std::span<std::byte> /*out*/, const Heartbeat& /*heartbeat*/) const {
    throw std::logic_error("this source has no values in rows");
  }
};

}  // namespace dlcache
