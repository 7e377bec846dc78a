#include "compiler/image_stream.hpp"

#include <array>
#include <chrono>

#include "compiler/fit_labels.hpp"
#include "compiler/record_builder.hpp"
#include "decode/nodata.hpp"
#include "decode/target_image.hpp"
#include "sources/skipping.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kBaseBudget = std::size_t{128} << 20U;
/// Room for every job to work on a 12-megapixel photo.
constexpr std::size_t kBudgetPerJob = std::size_t{64} << 20U;
/// The jobs go on for this many images each, as far as the budget allows, while the consumer writes
/// and syncs a shard. That is about two seconds of photos.
constexpr std::size_t kPendingPerJob = 512;
/// If the codec cannot hold the first image, this many are compared before the refusal, since a
/// mixed set needs another remedy.
constexpr int kMaxPassedOver = 24;
/// Waking a thread takes longer than reusing an image, so jobs are queued and awaited this many at
/// a time.
constexpr std::size_t kBurst = 32;

PixelFormat format_of(const CompiledImage& image) {
  return {image.item.image(), image.fields[0].dtype, image.prepared.channels,
          image.prepared.nodata};
}

}  // namespace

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
    const std::size_t kept = std::min((builder_ ? builder_->held_bytes() : 0) +
                                          (record_builder_ ? record_builder_->held_bytes() : 0),
                                      held);
    stream_->budget_.give_back(std::exchange(held, kept) - kept, false);
    return 0;
  }

  void compile() {
    const auto reserve = [this](std::size_t bytes) {
      stream_->budget_.take(number_, bytes);
      held += bytes;
    };
    // It throws once the stream is given up.
    const Heartbeat stop_point = [&] { reserve(0); };
    const Reuse* reuse = stream_->reuse_;
    if (image.item.records != nullptr) {
      record_builder_ = std::make_unique<RecordBuilder>(image, stream_->options_,
                                                        stream_->source_fields_, reserve);
      record_builder_->compile(reuse, stream_->codecs_, stream_->heartbeat_);
      return;
    }
    SampleBuilder& builder =
        builder_.emplace(image, stream_->options_, stream_->source_fields_, reserve);
    reuse != nullptr ? reuse->load_image(builder, stop_point) : builder.decode_image();
    const Annotations labels = fit_labels(image.item, image.prepared);
    if (stream_->source_fields_.has_mask()) {
      try {
        reuse != nullptr ? reuse->load_mask(builder, stop_point) : builder.decode_mask();
      } catch (const Error& error) {
        check_skippable(error);
        fail_with(remedies_of(error), "its mask {}: {}", quote(image.item.mask_file), error.what());
      }
    }
    for (std::size_t i = 0; const Field& field : stream_->source_fields_.paired) {
      const std::string& file = image.item.paired_files[i++];
      try {
        reuse != nullptr ? reuse->load_paired(builder, stop_point) : builder.decode_paired();
      } catch (const Error& error) {
        check_skippable(error);
        fail_with(remedies_of(error), "{}{}", blame_paired(field, file), error.what());
      }
    }
    if (reuse != nullptr && image.item.annotations) {
      image.labels = fingerprint_labels(labels);
    }
    builder.finish(labels, stream_->codecs_);
  }

  ImageStream* stream_;
  std::uint64_t number_;
  std::optional<SampleBuilder> builder_;
  std::unique_ptr<RecordBuilder> record_builder_;
};

ImageStream::ImageStream(const BuildOptions& options, SourceFields source_fields,
                         std::vector<Codec> codecs, std::function<void(CompiledImage&)> consume,
                         Heartbeat heartbeat, const Reuse* reuse)
    : options_(options),
      source_fields_(std::move(source_fields)),
      codecs_(std::move(codecs)),
      consume_(std::move(consume)),
      heartbeat_(std::move(heartbeat)),
      reuse_(reuse),
      max_pending_(kPendingPerJob * static_cast<std::size_t>(options.jobs)),
      budget_(kBaseBudget + (kBudgetPerJob * static_cast<std::size_t>(options.jobs))),
      queue_(options.jobs) {
  cv::setNumThreads(0);  // The images are what runs in parallel.
}

ImageStream::~ImageStream() {
  budget_.close();
  queue_.drain();
}

void ImageStream::push(SourceItem item) {
  jobs_.push_back(std::make_shared<ImageJob>(*this, std::move(item)));
  if (++unqueued_ == kBurst) {
    queue_newest();
  }
  if (jobs_.size() >= max_pending_) {
    hand_over_oldest();
  }
}

void ImageStream::queue_newest() {
  for (; unqueued_ > 0; --unqueued_) {
    queue_.push(jobs_[jobs_.size() - unqueued_]);
  }
}

void ImageStream::finish() {
  queue_newest();
  while (!jobs_.empty()) {
    hand_over_oldest();
  }
  check_codec();
  lost_scale_.finish();
}

void ImageStream::hand_over_oldest() {
  ImageJob& job = *jobs_.front();
  if (!queue_.wait(job, {})) {
    // This wait is short, because a later job may need the memory that the oldest holds.
    queue_.wait(*jobs_[std::min(kBurst, jobs_.size() - 1)], std::chrono::milliseconds(1));
  }
  while (!queue_.wait(job, std::chrono::milliseconds(100))) {
    heartbeat_();
  }
  try {
    job.rethrow();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    // Not the file's fault, such as running out of memory, so it is never skipped.
    fail("could not compile {}: {}", quote(job.image.item.file), quote(error.what()));
  }
  if (!job.image.is_past_end) {
    hand_over(job.image);
  }
  const std::size_t held = job.held;
  jobs_.pop_front();
  budget_.give_back(held, true);
}

void ImageStream::hand_over(CompiledImage& image) {
  if (image.item.problem.empty() && image.item.records == nullptr) {
    check_like_first(image);
  } else if (image.item.problem.empty()) {
    if (first_record_.fields.empty()) {
      first_record_.item = image.item;
      first_record_.fields = image.fields;
      first_record_.prepared = image.prepared;
    }
    check_like_first_record(image, first_record_, options_.codec);
    lost_scale_.add(image.lost_scale);
  }
  if (unsuited_format() == nullptr) {
    consume_(image);
  } else if (++passed_over_ == kMaxPassedOver) {
    check_codec();
  }
}

void ImageStream::check_codec() const {
  if (const PixelFormat* format = unsuited_format()) {
    fail_with(remedies_for_jpeg(*format, options_.pixels),
              "{} is {} with {}, but --codec {} supports only {}", quote(format->file.name),
              name_of(format->dtype), counted(format->channels, "channel"), name_of(options_.codec),
              type_of(options_.codec).holds_only);
  }
}

const PixelFormat* ImageStream::unsuited_format() const {
  const auto suits = [&](const PixelFormat& format) {
    return serves(options_.codec, fields::image("", format.dtype, format.channels));
  };
  if (first_ && !suits(*first_)) {
    return &*first_;
  }
  for (std::size_t i = 0; i < first_paired_.size(); ++i) {
    if (source_fields_.paired[i].kind == Kind::image && !suits(first_paired_[i].first)) {
      return &first_paired_[i].first;
    }
  }
  return nullptr;
}

void ImageStream::check_like_first(const CompiledImage& image) {
  const PixelFormat format = format_of(image);
  check_alike(first_ ? *first_ : first_.emplace(format), format);
  for (std::size_t i = 0; i < image.paired.size(); ++i) {
    const auto& [prepared, dtype] = image.paired[i].facts;
    // A cache records only its images' nodata value.
    const PixelFormat other = {image.item.paired(i), dtype, prepared.channels, std::nullopt};
    const int scale = scale_between(image.prepared, prepared);
    if (i == first_paired_.size()) {
      first_paired_.emplace_back(other, scale);
    }
    const auto& [first, first_scale] = first_paired_[i];
    if (scale != first_scale) {
      fail(
          "{} has a scale of {} relative to its image, but {} has a scale of {}. All targets in a "
          "cache must have the same scale",
          quote(first.file.name), first_scale, quote(other.file.name), scale);
    }
    if (source_fields_.paired[i].kind == Kind::image) {
      check_alike(first, other);
    } else if (first.dtype != other.dtype || first.channels != other.channels) {
      fail(
          "{} has {} of {}, but {} has {} of {}. Save all depth maps with the same dtype, number "
          "of channels and unit",
          quote(first.file.name), counted(first.channels, "channel"), name_of(first.dtype),
          quote(other.file.name), counted(other.channels, "channel"), name_of(other.dtype));
    }
  }
}

void ImageStream::check_alike(const PixelFormat& first, const PixelFormat& other) const {
  const auto remedies = [&] {
    return remedies_for_mix(first, other, options_.pixels, is_lossy(options_.codec));
  };
  if (first.dtype != other.dtype) {
    fail_with(remedies(), "{} is {}, but {} is {}. All images in a cache must have the same dtype",
              quote(first.file.name), name_of(first.dtype), quote(other.file.name),
              name_of(other.dtype));
  }
  if (first.channels != other.channels) {
    fail_with(
        remedies(),
        "{} has {}, but {} has {}. All images in a cache must have the same number of channels",
        quote(first.file.name), counted(first.channels, "channel"), quote(other.file.name),
        other.channels);
  }
  if (nodata_to_json(first.nodata) != nodata_to_json(other.nodata)) {
    const auto show = [](std::optional<double> value) {
      return value ? dump_json(nodata_to_json(value)) : "none";
    };
    fail_with(remedies(),
              "{} has the nodata value {}, but {} has {}. A cache can have only one nodata value",
              quote(first.file.name), show(first.nodata), quote(other.file.name),
              show(other.nodata));
  }
}

}  // namespace dlcache
