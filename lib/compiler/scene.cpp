#include "compiler/scene.hpp"

#include "compiler/mask_values.hpp"
#include "decode/dense.hpp"
#include "decode/mask.hpp"
#include "decode/tiff_image.hpp"
#include "sources/skipping.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{4} << 20U;

/// A fault of the scene's files, and not of the cache's disk.
struct Unreadable : std::runtime_error {
  Unreadable(const std::string& prefix, const Error& error)
      : std::runtime_error(prefix + error.what()), remedies(remedies_of(error)) {}

  std::vector<Remedy> remedies;
};

/// Fills a band a piece at a time, so that only one copy of it is held. `prefix` starts a problem.
ReadRows in_pieces(std::function<cv::Mat(Slice)> read, std::string prefix,
                   const Heartbeat& heartbeat) {
  return [read = std::move(read), prefix = std::move(prefix), &heartbeat](
             Slice rows, std::span<std::byte> out) {
    const std::size_t row_bytes = out.size() / static_cast<std::size_t>(rows.size());
    const auto step = static_cast<std::int64_t>(std::max<std::size_t>(kPieceBytes / row_bytes, 1));
    for (std::int64_t start = rows.start; start < rows.stop; start += step) {
      heartbeat();
      try {
        const cv::Mat piece = read({start, std::min(start + step, rows.stop)});
        if (piece.step[0] != row_bytes) {
          fail("the file changed while it was being compiled");
        }
        const Bytes bytes = std::as_bytes(std::span(piece.data, piece.total() * piece.elemSize()));
        std::ranges::copy(bytes, out.begin());
        out = out.subspan(bytes.size());
      } catch (const Error& error) {
        check_skippable(error);
        throw Unreadable(prefix, error);
      }
    }
  };
}

/// Opens a scene's depth map once its first rows are asked for.
ReadRows dense_in_pieces(const CompiledImage& image, std::size_t number,
                         const Heartbeat& heartbeat) {
  const SourceFile file = image.item.paired(number);
  const auto read = [&image, &heartbeat, number, file,
                     dense = std::make_shared<ValueRows>()](Slice rows) {
    if (!*dense) {
      *dense = open_dense(file.open(), image.prepared, [](std::size_t /*bytes*/) {});
    }
    cv::Mat values = (*dense)(rows);
    if (rows.stop == image.prepared.size.height) {
      image.paired[number].origin.check_unchanged(file, heartbeat);
    }
    return values;
  };
  return in_pieces(read, blame_paired(image.fields[number + 1], file.name), heartbeat);
}

}  // namespace

void use_values(CompiledImage& image, const BuildOptions& options,
                const SourceFields& source_fields, const Heartbeat& heartbeat,
                const std::function<void(std::span<const EncodedValue>)>& use) {
  SourceItem& item = image.item;
  const PreparedImage& scene = image.prepared;
  if (!scene.is_scene()) {
    use(image.encoded[0]);
    return;
  }
  std::optional<TiffImage> tiff;
  const auto read_pixels = [&](Slice rows) {
    TiffImage& open = tiff ? *tiff : tiff.emplace(item.image().open(), options.pixels);
    if (open.header().size != scene.size) {
      fail("the file changed while it was being compiled");
    }
    cv::Mat pixels = open.read(rows);
    if (rows.stop == scene.size.height) {
      image.origin.check_unchanged(item.image(), heartbeat);
    }
    return pixels;
  };
  ValueRows mask;
  MaskValues seen;
  const auto read_mask = [&](Slice rows) {
    if (!mask) {
      tiff.reset();
      mask = open_mask(item.mask().open(), scene, source_fields.mask_coding());
    }
    cv::Mat values = mask(rows);
    seen.add(values);
    if (rows.stop == scene.size.height) {
      image.mask_origin.check_unchanged(item.mask(), heartbeat);
      image.mask_values = seen.list();
    }
    return values;
  };
  const ReadRows pixel_rows = in_pieces(read_pixels, "", heartbeat);
  const ReadRows mask_rows =
      in_pieces(read_mask, fmt::format("its mask {}: ", quote(item.mask_file)), heartbeat);

  const std::vector<Field> fields =
      with_scene_tiles(stored_fields(image.fields, options.codec, options.quality));
  std::vector<EncodedValue>& values = image.encoded[0];
  std::vector<ReadRows> rows(fields.size(), mask_rows);
  rows[0] = pixel_rows;
  for (std::size_t i = 0; i < image.paired.size(); ++i) {
    rows[i + 1] = dense_in_pieces(image, i, heartbeat);  // A scene has no target.
  }
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (is_raster(fields[i]) && !values[i].old_shard()) {
      Extents shape = values[i].grid().shape;
      shape[0] = scene.size.height;
      values[i] = EncodedValue(fields[i], shape, rows[i]);
    }
  }
  try {
    use(values);
  } catch (const Unreadable& error) {
    if (item.video >= 0) {
      // Its neighbours have been numbered as if there were no gap.
      fail(
          "cannot read {}: {}. Fix or delete this file. A frame this large cannot be skipped "
          "within a sequence",
          quote(item.file), error.what());
    }
    item.problem = error.what();
    item.remedies = error.remedies;
  }
  image.encoded.clear();
}

}  // namespace dlcache
