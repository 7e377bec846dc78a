// How one image or mask of a sample is to be drawn: a pass of geometry, and then effects.
//
// While the geometry is separable it is two axes, which reproduce their steps exactly. After a warp
// or a mosaic it is layers, each a source with one matrix and one clip. A step that fits neither
// form ends the pass, and the image so far becomes the source of a new one.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "augment/axis.hpp"
#include "augment/geometry.hpp"
#include "augment/surface.hpp"
#include "store/column.hpp"

namespace dlcache {

class ImagePlan;

/// A change to a pass's finished pixels.
struct Effect {
  /// What a pixel's result depends on, which says what geometry can be done before it instead.
  enum class Reach : std::uint8_t { pixel, histogram, place };

  Reach reach = Reach::place;
  std::function<void(Surface&)> apply;
  /// PartnerSampler image that it draws.
  std::shared_ptr<const ImagePlan> uses = nullptr;
  /// The channels that it leaves, if it may change their number.
  std::int64_t channels = 0;
  /// Under which its time is counted.
  std::string_view name = {};
};

/// Stored pixels, or an earlier pass.
struct PixelSource {
  StoredValue stored;
  std::shared_ptr<const ImagePlan> earlier = nullptr;
};

struct Layer {
  PixelSource source;
  Matrix to_source;
  /// No tap reads outside these.
  Slice rows, columns;
  /// Where in the image it shows.
  std::vector<HalfPlane> limits;
};

class ImagePlan {
 public:
  /// The stored value of each channel. It must outlive the image.
  using Fill = std::span<const float>;

  ImagePlan(const StoredValue& stored, DType dtype, std::int64_t channels);

  [[nodiscard]] std::int64_t height() const { return height_; }
  [[nodiscard]] std::int64_t width() const { return width_; }
  [[nodiscard]] DType dtype() const { return dtype_; }

  /// After the effects.
  [[nodiscard]] std::int64_t channels() const;

  void crop(Slice rows, Slice columns);
  void flip(bool vertically);

  /// The rows and columns are the new image's, counted from the old one's corner.
  void pad(Slice rows, Slice columns, transforms::PaddingMode mode, Fill fill);

  void resize(std::int64_t height, std::int64_t width, transforms::Interpolation interpolation,
              bool antialias);

  /// `bilinear` is unset if the matrix takes pixels to pixels. `fill` is empty if it also takes the
  /// old image to the new one exactly.
  void warp(const Matrix& forward, std::int64_t height, std::int64_t width,
            std::optional<bool> bilinear, Fill fill);

  /// Lays another image over this. Both were just warped to one size with one fill, and apart
  /// from that fill they do not overlap.
  void merge(ImagePlan other);

  void add(Effect effect) { effects_.push_back(std::move(effect)); }

  void name_effects(std::string_view name) {
    for (Effect& effect : effects_) {
      effect.name = effect.name.empty() ? name : effect.name;
    }
  }

  /// Asks for the stored pixels that it needs, and returns about how many bytes drawing
  /// touches.
  [[nodiscard]] std::size_t read_ahead() const;

  /// Any thread may draw. The target has the image's size, and its dtype or a floating-point one.
  void render(const PixelTarget& target) const;
  [[nodiscard]] Surface render() const;

 private:
  struct Separable {
    PixelSource source;
    /// The source's axes.
    Axis y, x;
    /// The image's rows are the columns that they give.
    bool transposed = false;

    Axis& down() { return transposed ? x : y; }
    Axis& across() { return transposed ? y : x; }
  };

  [[nodiscard]] bool effects_allow(Effect::Reach reach) const;
  [[nodiscard]] bool takes(Fill fill) const;
  [[nodiscard]] bool takes(std::optional<bool> bilinear) const {
    return !bilinear || !bilinear_ || bilinear == bilinear_;
  }
  void end_pass();
  void rotate_axes(const Matrix& forward);
  bool try_layers();
  void move(const Matrix& forward, std::int64_t height, std::int64_t width);
  void render_separable(const Separable& axes, const PixelTarget& target) const;

  std::int64_t height_, width_;
  DType dtype_;
  /// Before the effects.
  std::int64_t channels_;
  std::optional<Separable> separable_;
  std::vector<Layer> layers_;
  /// How the layers are resampled; unset while they are only copied.
  std::optional<bool> bilinear_;
  /// Two resizes do not fuse into a matrix, since the first may be meant to lose detail.
  bool resized_ = false;
  /// Empty while the sources cover everything.
  Fill fill_;
  std::vector<Effect> effects_;
};

}  // namespace dlcache
