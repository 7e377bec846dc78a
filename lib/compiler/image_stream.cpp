#include "compiler/image_stream.hpp"

#include <array>
#include <chrono>

#include "compiler/fit_labels.hpp"
#include "compiler/label_values.hpp"
#include "compiler/mask_values.hpp"
#include "decode/mask.hpp"
#include "decode/nodata.hpp"
#include "sources/layouts/masks/mask_files.hpp"
#include "sources/skipping.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kBaseBudget = std::size_t{128} << 20U;
/// Room for every job to work on a 12-megapixel photo.
constexpr std::size_t kBudgetPerJob = std::size_t{64} << 20U;
/// A colour-coded one, its values, and their resized copy.
constexpr std::size_t kBytesPerMaskPixel = 8;
constexpr int kRawSceneTile = 256;
/// If jpeg cannot hold the first image, this many are compared before the refusal, since a mixed
/// set needs another remedy.
constexpr int kMaxPassedOver = 24;

class Stopwatch {
 public:
  /// Seconds since the last lap.
  double lap() {
    const auto now = std::chrono::steady_clock::now();
    return std::chrono::duration<double>(now - std::exchange(start_, now)).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

bool is_pixels(const Field& field) { return field.kind == Kind::image || field.kind == Kind::mask; }

PixelFormat format_of(const CompiledImage& image) {
  return {image.item.file, image.fields[0].dtype, image.prepared.channels, image.prepared.nodata};
}

}  // namespace

std::vector<Field> stored_fields(std::vector<Field> fields, Codec codec, int quality) {
  for (Field& field : fields) {
    if (!is_pixels(field)) {
      field.codec = Codec::raw;
    }
  }
  return with_codecs(std::move(fields), codec,
                     codec == Codec::jpeg ? std::optional(quality) : std::nullopt);
}

std::vector<Field> with_scene_tiles(std::vector<Field> fields) {
  for (Field& field : fields) {
    if (is_pixels(field) && !field.tile && field.codec == Codec::raw) {
      field.tile = kRawSceneTile;
    }
  }
  return fields;
}

/// The stream outlives its running jobs.
class ImageStream::ImageJob final : public Job {
 public:
  ImageJob(ImageStream& stream, SourceItem item) : stream_(&stream), number_(stream.pushed_++) {
    image.item = std::move(item);
  }

  CompiledImage image;
  /// Its share of the budget.
  std::size_t held = 0;

 private:
  std::size_t prepare() override {
    try {
      if (image.item.problem.empty()) {
        compile();
      }
    } catch (const Error& error) {
      check_skippable(error);
      image.item.problem = error.what();
      image.item.remedies = remedies_of(error);
    }
    std::size_t kept = pixels_.total() * pixels_.elemSize();
    for (const LabelValue& value : labels_) {
      kept += value.bytes.size();
    }
    for (const std::vector<EncodedValue>& values : image.encoded) {
      for (const EncodedValue& value : values) {
        kept += value.copies() ? value.bytes().size() : 0;
      }
    }
    kept = std::min(kept, held);
    stream_->budget_.give_back(std::exchange(held, kept) - kept, false);
    return 0;
  }

  void compile() {
    Stopwatch watch;
    const ImageFacts facts = read_image(watch);
    const PreparedImage& prepared = image.prepared = facts.prepared;
    add_labels(facts);
    image.decode_seconds += watch.lap();
    const std::array<std::int64_t, 3> whole = {prepared.size.height, prepared.size.width,
                                               prepared.channels};
    image.raw_bytes = byte_size(facts.dtype, whole);
    image.fields = {fields::image("image", facts.dtype, prepared.channels)};
    for (const LabelValue& value : labels_) {
      image.fields.push_back(value.field);
    }
    for (Field& field : image.fields) {
      field.tile = is_pixels(field) ? stream_->tile_ : std::nullopt;
    }
    for (const Codec codec : stream_->codecs_) {
      if (codec == Codec::jpeg && !suits_jpeg(image.fields[0])) {
        break;
      }
      encode(codec);
      image.encode_seconds.push_back(watch.lap());
    }
    if (std::ranges::all_of(image.encoded, [](const auto& values) { return values[0].copies(); })) {
      pixels_.release();
    }
  }

  /// Sets `reused_image_` or `pixels_`.
  ImageFacts read_image(Stopwatch& watch) {
    const std::string& file = image.item.file;
    const Reuse* reuse = stream_->reuse_;
    ImageFacts facts;
    if (reuse != nullptr) {
      image.origin = reuse->identify_image(file, stop_point_);
      reused_image_ = reuse->find_image(image.origin, facts);
      image.origin.reused = reused_image_.has_value();
    }
    if (reused_image_) {
      return facts;
    }
    facts.prepared = prepare_image(file, stream_->pixels_, [&](std::size_t bytes) {
      image.decode_seconds = watch.lap();
      take(bytes * (stream_->kinds_.mask ? 2U : 1U));
      watch.lap();
    });
    pixels_ = std::move(facts.prepared.pixels);
    facts.dtype = dtype_of_depth(pixels_.depth());
    if (reuse != nullptr && !facts.prepared.is_scene()) {
      image.origin.check_unchanged(file, stop_point_);
    }
    return facts;
  }

  /// Sets `reused_mask_` instead, if it can.
  cv::Mat read_mask(const ImageFacts& facts) {
    const std::string& file = image.item.mask_file;
    const PreparedImage& prepared = facts.prepared;
    const Reuse* reuse = stream_->reuse_;
    if (reuse != nullptr) {
      image.mask_origin = reuse->identify_mask(file, facts, stop_point_);
      reused_mask_ = reuse->find_mask(image.mask_origin, facts, image.mask_values);
      image.mask_origin.reused = reused_mask_.has_value();
    }
    if (reused_mask_) {
      return {};
    }
    if (reused_image_) {
      const cv::Size size = prepared.original_size;
      const std::int64_t rows = prepared.is_scene() ? prepared.rows.size() : size.height;
      take(static_cast<std::size_t>(rows * size.width) * kBytesPerMaskPixel);
    }
    cv::Mat mask = open_mask(file, prepared, mask_coding(stream_->kinds_))(prepared.rows);
    if (reuse != nullptr && !prepared.is_scene()) {
      image.mask_origin.check_unchanged(file, stop_point_);
    }
    MaskValues seen;
    seen.add(mask);
    image.mask_values = seen.list();
    return mask;
  }

  void add_labels(const ImageFacts& facts) {
    const LabelKinds& kinds = stream_->kinds_;
    Annotations labels = fit_labels(image.item, facts.prepared);
    cv::Mat mask;
    if (kinds.mask) {
      try {
        mask = read_mask(facts);
      } catch (const Error& error) {
        check_skippable(error);
        fail_with(remedies_of(error), "its mask {}: {}", quote(image.item.mask_file), error.what());
      }
    }
    labels_ = label_values(kinds, image.item, labels, mask, facts.prepared.original_size);
    for (const Instance& instance : labels.instances) {
      image.categories.push_back(instance.category);
    }
    if (stream_->reuse_ != nullptr && image.item.annotations) {
      image.labels = fingerprint_labels(labels);
    }
    image.changes = std::move(labels.changes);
  }

  void encode(Codec codec) {
    const PreparedImage& prepared = image.prepared;
    std::vector<Field> fields = stored_fields(image.fields, codec, stream_->quality_);
    if (prepared.wants_tiles) {
      fields = with_scene_tiles(std::move(fields));
    }
    std::vector<EncodedValue>& values = image.encoded.emplace_back();
    if (reused_image_) {
      values.push_back(std::move(*reused_image_));
    } else {
      const std::array<std::int64_t, 3> shape = {pixels_.rows, prepared.size.width,
                                                 prepared.channels};
      values.emplace_back(
          fields[0], Extents(shape),
          std::as_bytes(std::span(pixels_.data, pixels_.total() * pixels_.elemSize())));
    }
    for (const LabelValue& value : labels_) {
      if (reused_mask_ && value.field.kind == Kind::mask) {
        values.push_back(std::move(*reused_mask_));
      } else {
        values.emplace_back(fields[values.size()], value.shape, value.bytes);
      }
    }
  }

  void take(std::size_t bytes) {
    stream_->budget_.take(number_, bytes);
    held += bytes;
  }

  ImageStream* stream_;
  std::uint64_t number_;
  cv::Mat pixels_;
  std::vector<LabelValue> labels_;
  std::optional<EncodedValue> reused_image_;
  std::optional<EncodedValue> reused_mask_;
  /// Throws once the stream is given up.
  Tick stop_point_ = [this] { stream_->budget_.take(number_, 0); };
};

ImageStream::ImageStream(const BuildOptions& options, LabelKinds kinds, std::vector<Codec> codecs,
                         std::function<void(CompiledImage&)> consume, Tick tick, const Reuse* reuse)
    : pixels_(options.pixels),
      kinds_(std::move(kinds)),
      codecs_(std::move(codecs)),
      quality_(options.quality),
      tile_(options.tile),
      needs_jpeg_(options.codec == Codec::jpeg),
      consume_(std::move(consume)),
      tick_(std::move(tick)),
      reuse_(reuse),
      max_pending_(std::size_t{128} * static_cast<std::size_t>(options.jobs)),
      budget_(kBaseBudget + (kBudgetPerJob * static_cast<std::size_t>(options.jobs))),
      queue_(options.jobs) {
  cv::setNumThreads(0);  // The images are what runs in parallel.
}

ImageStream::~ImageStream() {
  budget_.close();
  queue_.drain();
}

void ImageStream::push(SourceItem item) {
  queue_.push(jobs_.emplace_back(std::make_shared<ImageJob>(*this, std::move(item))));
  if (jobs_.size() >= max_pending_) {
    hand_over_oldest();
  }
}

void ImageStream::finish() {
  while (!jobs_.empty()) {
    hand_over_oldest();
  }
  check_codec();
}

void ImageStream::hand_over_oldest() {
  ImageJob& job = *jobs_.front();
  while (!queue_.wait(job, std::chrono::milliseconds(100))) {
    tick_();
  }
  try {
    job.rethrow();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    // Not the file's fault, such as running out of memory, so it is never skipped.
    fail("could not compile {}: {}", quote(job.image.item.file), quote(error.what()));
  }
  if (job.image.item.problem.empty()) {
    check_like_first(job.image);
  }
  if (first_suits_codec()) {
    consume_(job.image);
  } else if (++passed_over_ == kMaxPassedOver) {
    check_codec();
  }
  const std::size_t held = job.held;
  jobs_.pop_front();
  budget_.give_back(held, true);
}

void ImageStream::check_codec() const {
  if (first_ && !first_suits_codec()) {
    fail_with(remedies_for_jpeg(*first_, pixels_),
              "{} is {} with {} channel(s), but --codec jpeg holds only uint8 with 1 or 3",
              quote(first_->file), name_of(first_->dtype), first_->channels);
  }
}

bool ImageStream::first_suits_codec() const {
  return !needs_jpeg_ || !first_ || suits_jpeg(fields::image("", first_->dtype, first_->channels));
}

void ImageStream::check_like_first(const CompiledImage& image) {
  const PixelFormat other = format_of(image);
  const PixelFormat& first = first_ ? *first_ : first_.emplace(other);
  const auto remedies = [&] { return remedies_for_mix(first, other, pixels_, needs_jpeg_); };
  if (first.dtype != other.dtype) {
    fail_with(remedies(), "{} is {} and {} is {}, but a cache has one depth", quote(first.file),
              name_of(first.dtype), quote(other.file), name_of(other.dtype));
  }
  if (first.channels != other.channels) {
    fail_with(remedies(), "{} has {} channel(s) and {} has {}, but a cache has one count",
              quote(first.file), first.channels, quote(other.file), other.channels);
  }
  if (nodata_to_json(first.nodata) != nodata_to_json(other.nodata)) {
    const auto show = [](std::optional<double> value) {
      return value ? dump_json(nodata_to_json(value)) : "none";
    };
    fail_with(remedies(), "{} has the nodata value {} and {} has {}, but a cache has one",
              quote(first.file), show(first.nodata), quote(other.file), show(other.nodata));
  }
}

}  // namespace dlcache
