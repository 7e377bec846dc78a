#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "dataset/dataset_impl.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

/// The runs of rows that have one value in a field, and come from one dataset of a concatenation.
std::vector<Slice> find_sequences(const DatasetImpl& frames, const std::string& group) {
  const std::size_t field = find_field(frames.fields(), group);
  const Field& spec = frames.fields()[field];
  if (!spec.shape.empty() && spec.kind != Kind::text && spec.kind != Kind::bytes) {
    reject(
        "group must name a field that holds one number or one string for each sample, but field {} "
        "has the shape {}",
        quote(group), describe_shape(spec.shape));
  }
  if (frames.is_blended) {
    reject(
        "clips cannot be made from a weighted concat, because it repeats frames. Make clips of "
        "each dataset first, and then pass those to concat");
  }
  std::vector<Slice> sequences;
  std::unordered_set<std::string> seen;
  std::string last;
  for (std::int64_t row = 0; row < frames.rows.size(); ++row) {
    const Record record = frames.find(row);
    const ValueSlice stored{frames.cache->value(record, field)};
    std::string value(byte_size(spec.dtype, stored.shape()), '\0');
    frames.for_sample(row, [&] { stored.read(reinterpret_cast<std::byte*>(value.data())); });
    value += fmt::format(" {}", frames.cache->part_of(record.shard));
    if (row == 0 || value != last) {
      last = value;
      if (!seen.insert(value).second) {
        fail(
            "{} has the same value in field {} as an earlier sequence. The frames of a sequence "
            "must be consecutive in the dataset",
            frames.describe(row), quote(group));
      }
      sequences.push_back({row, row});
    }
    ++sequences.back().stop;
  }
  return sequences;
}

class ClipMapping final : public ViewMapping {
 public:
  ClipMapping(const DatasetImpl& stored, views::Clips options) : options_(std::move(options)) {
    std::ranges::sort(options_.dilation);
    fields = stored.fields();
    for (const std::string& name : options_.tracks) {
      take_track(fields[find_field(fields, name)]);
    }
    fields.push_back(fields::array("frame", DType::int64, {}));
    frames = options_.length;
    has_windows = options_.drift > 0;
    is_random = has_windows || options_.reverse > 0 || options_.dilation.size() > 1;
    for (const Slice rows : find_sequences(stored, options_.group)) {
      if (options_.skip_short && rows.size() < span(options_.dilation[0])) {
        continue;
      }
      sequences_.push_back({size, rows, check_sequence(stored, rows)});
      size += ((rows.size() - span(options_.dilation[0])) / options_.stride) + 1;
    }
  }

  [[nodiscard]] FrameLocation locate(std::int64_t sample, std::int64_t frame,
                                     Random random) const override {
    const auto [sequence, start, fitting] = find(sample);
    const std::int64_t dilation =
        options_.dilation[static_cast<std::size_t>(random.below(fitting))];
    const std::int64_t last = options_.length - 1;
    const std::int64_t time = random.uniform() < options_.reverse ? last - frame : frame;
    FrameLocation place{.row = start + (time * dilation), .sequence = sequence->rows};
    if (has_windows) {
      const auto glide = [&](std::int64_t side) {
        const std::int64_t room = 2 * options_.drift;
        const std::int64_t from = random.below(room + 1);
        const std::int64_t way = random.below(room + 1) - from;
        const std::int64_t at =
            from + std::llround(static_cast<double>(way * frame) /
                                static_cast<double>(std::max<std::int64_t>(last, 1)));
        return Slice{at, at + side - room};
      };
      place.window = {glide(sequence->sides[0]), glide(sequence->sides[1])};
    }
    return place;
  }

  [[nodiscard]] std::vector<FrameLocation> possible_locations(std::int64_t sample) const override {
    const auto [sequence, start, fitting] = find(sample);
    std::vector<FrameLocation> places;
    for (const std::int64_t dilation :
         std::span(options_.dilation).first(static_cast<std::size_t>(fitting))) {
      for (std::int64_t time = 0; time < options_.length; ++time) {
        places.push_back({.row = start + (time * dilation), .sequence = sequence->rows});
      }
    }
    return places;
  }

 private:
  struct Sequence {
    std::int64_t first_clip;
    Slice rows;
    Sides sides;
  };

  [[nodiscard]] std::int64_t span(std::int64_t dilation) const {
    return ((options_.length - 1) * dilation) + 1;
  }

  /// A clip's sequence, its first row, and how many of the dilations fit from there.
  [[nodiscard]] std::tuple<const Sequence*, std::int64_t, std::int64_t> find(
      std::int64_t sample) const {
    const Sequence& sequence =
        *(std::ranges::upper_bound(sequences_, sample, {}, &Sequence::first_clip) - 1);
    const std::int64_t start =
        sequence.rows.start + ((sample - sequence.first_clip) * options_.stride);
    return {&sequence, start, std::ranges::count_if(options_.dilation, [&](std::int64_t dilation) {
              return start + span(dilation) <= sequence.rows.stop;
            })};
  }

  void take_track(Field& field) {
    const bool points = field.kind == Kind::keypoints;
    if ((!points && field.kind != Kind::array) || field.per_instance ||
        field.shape.size() < (points ? 2 : 1) || !tracks.insert(field.name).second) {
      reject(
          "field {} cannot be in tracks. Each track must be listed once, and must be a keypoints "
          "or array field whose first axis is time and not instances, such as "
          "fields.Keypoints((None, None), per_instance=False)",
          quote(field.name));
    }
    field.shape.erase(field.shape.begin());
  }

  /// Returns the size of its frames.
  [[nodiscard]] Sides check_sequence(const DatasetImpl& stored, Slice rows) const {
    if (const std::int64_t needed = span(options_.dilation[0]); rows.size() < needed) {
      fail(
          "the sequence that starts at {} has {}, but a clip spans {}. Use shorter clips, or skip "
          "short sequences with skip_short=True",
          stored.describe(rows.start), counted(rows.size(), "frame"), needed);
    }
    for (const std::string& name : tracks) {
      const std::int64_t times =
          stored.cache->value(stored.find(rows.start), find_field(fields, name)).shape()[0];
      if (times != rows.size()) {
        fail("the sequence that starts at {} has {}, but its track {} has {}",
             stored.describe(rows.start), counted(rows.size(), "frame"), quote(name),
             counted(times, "time step"));
      }
    }
    const Sides sides = sides_of(stored, rows.start).value_or(Sides{});
    for (std::int64_t row = rows.start + 1; row < rows.stop; ++row) {
      if (const Sides own = sides_of(stored, row).value_or(Sides{}); own != sides) {
        fail(
            "{} has the height and width {}, but the first frame of its sequence has {}. All "
            "frames of a clip must have the same size",
            stored.describe(row), describe_shape(own), describe_shape(sides));
      }
    }
    if (has_windows && std::min(sides[0], sides[1]) <= 2 * options_.drift) {
      fail(
          "a drift of {} is too large for {}, whose height and width are {}. The drift must be "
          "less than half of the shorter side",
          options_.drift, stored.describe(rows.start), describe_shape(sides));
    }
    return sides;
  }

  views::Clips options_;
  std::vector<Sequence> sequences_;
};

}  // namespace

std::unique_ptr<ViewMapping> make_view_mapping(const DatasetImpl& beneath,
                                               const views::Clips& options) {
  return std::make_unique<ClipMapping>(beneath, options);
}

}  // namespace dlcache
