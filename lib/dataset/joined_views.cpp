#include <algorithm>

#include "dataset/dataset_impl.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

/// These options of a view hold for all samples of a loader.
constexpr std::array kSharedOptions = {"name", "fill", "length", "tracks"};

void check_alike(const ViewMapping& first, const ViewMapping& view, std::size_t number) {
  const Json wanted = parse_json(first.description, "the view");
  const Json own = parse_json(view.description, "the view");
  for (const char* option : kSharedOptions) {
    if (own.value(option, Json()) != wanted.value(option, Json())) {
      reject(
          "the view's {} is {} in datasets[0], but {} in datasets[{}]. Create the views with the "
          "same options",
          option, dump_json(wanted.value(option, Json())), dump_json(own.value(option, Json())),
          number);
    }
  }
  if (view.has_windows != first.has_windows) {
    reject(
        "only one of datasets[0] and datasets[{}] has a drift. Create the views with the same "
        "options",
        number);
  }
  // Windows are measured in the first field that has pixels, so the order matters too.
  if (!std::ranges::equal(view.fields, first.fields, {}, &Field::name, &Field::name)) {
    reject(
        "the views datasets[0] and datasets[{}] have different fields, or have them in a different "
        "order. Select the same fields first, by making each a view of concat([dataset], "
        "fields=[...])",
        number);
  }
}

class JoinedViewMapping final : public ViewMapping {
 public:
  JoinedViewMapping(std::span<const Dataset> views, const ConcatOptions& options) {
    const ViewMapping& first = *DatasetImpl::of(views[0])->mapping;
    static_cast<ViewSchema&>(*this) = first;
    // Views of one dataset share it, so that their "scene" or "frame" keeps its meaning.
    std::vector<Dataset> stored;
    std::map<std::string, std::int64_t> first_rows;
    std::int64_t rows = 0;
    Json contents = Json::array();
    for (const Dataset& view : views) {
      const auto& own = DatasetImpl::of(view)->mapping;
      check_alike(first, *own, parts_.size());
      const auto [first_row, is_new] = first_rows.emplace(own->beneath->full_identity(), rows);
      if (is_new) {
        rows += stored.emplace_back(DatasetImpl::as_dataset(own->beneath)).size();
      }
      parts_.push_back({own, size, first_row->second});
      contents.push_back(Json::array({own->description, first_row->second}));
      size += own->size;
      is_random |= own->is_random;
    }
    beneath =
        DatasetImpl::of(concat(stored, {.classes = options.classes, .renumber = options.renumber}));
    for (std::size_t i = 0; const Field& joined : beneath->fields()) {
      const Shape shape = tracks.contains(joined.name) ? fields[i].shape : joined.shape;
      fields[i] = joined;
      fields[i++].shape = shape;
    }
    Json described = parse_json(first.description, "the view");
    described["joined"] = digest(bytes_of(dump_json(contents)));
    description = dump_json(described);
  }

  [[nodiscard]] FrameLocation locate(std::int64_t sample, std::int64_t frame,
                                     Random random) const override {
    const Part& part = find(sample);
    return part.moved(part.mapping->locate(sample - part.first_sample, frame, random));
  }

  [[nodiscard]] std::vector<FrameLocation> possible_locations(std::int64_t sample) const override {
    const Part& part = find(sample);
    std::vector<FrameLocation> places =
        part.mapping->possible_locations(sample - part.first_sample);
    for (FrameLocation& place : places) {
      place = part.moved(place);
    }
    return places;
  }

 private:
  struct Part {
    std::shared_ptr<const ViewMapping> mapping;
    std::int64_t first_sample;
    std::int64_t first_row;

    [[nodiscard]] FrameLocation moved(FrameLocation place) const {
      place.row += first_row;
      place.sequence = {place.sequence.start + first_row, place.sequence.stop + first_row};
      return place;
    }
  };

  [[nodiscard]] const Part& find(std::int64_t sample) const {
    return *(std::ranges::upper_bound(parts_, sample, {}, &Part::first_sample) - 1);
  }

  std::vector<Part> parts_;
};

}  // namespace

std::unique_ptr<ViewMapping> join_view_mappings(std::span<const Dataset> views,
                                                const ConcatOptions& options) {
  if (options.fields) {
    reject(
        "`fields` cannot be used when concatenating views. Select the fields first, by making each "
        "a view of concat([dataset], fields=[...])");
  }
  return std::make_unique<JoinedViewMapping>(views, options);
}

}  // namespace dlcache
