#include "sources/layouts/masks/mask_files.hpp"

#include <ranges>

#include "decode/mask.hpp"
#include "decode/mask_header.hpp"
#include "sources/layouts/masks/mask_tables.hpp"
#include "sources/paths.hpp"
#include "sources/skipping.hpp"

namespace dlcache {
namespace {

using Files = std::vector<const std::string*>;
using Palette = std::vector<std::uint32_t>;

/// How many masks stand for a set, unless they are blank.
constexpr std::size_t kSampled = 8;

bool is_gray(std::uint32_t color) { return color == (color & 0xFFU) * 0x010101U; }

std::string name_of_color(std::uint32_t color) { return fmt::format("#{:06x}", color); }

/// A file that cannot be read is reported when its image is compiled.
void unless_unreadable(const std::function<void()>& read) try {
  read();
} catch (const Error& error) {
  check_storage(error);
}

/// An index that the palette lacks is black.
std::uint32_t color_in(const Palette& palette, int index) {
  return index < std::ssize(palette) ? palette[static_cast<std::size_t>(index)] : 0;
}

/// The first use of each index and of each colour in a set of palette masks.
class PaletteUses {
 public:
  /// Describes how this use conflicts with an earlier one, or returns an empty text.
  std::string add(const std::string& file, const Palette& palette, int index) {
    const Use use = {index, color_in(palette, index), &file, &palette};
    const Use& same_index = by_index_.try_emplace(index, use).first->second;
    const Use& same_color = by_color_.try_emplace(use.color, use).first->second;
    if (same_index.color != use.color) {
      return same_index.text() + ", but " + use.text();
    }
    // A palette may give one colour to two classes.
    const Palette& theirs = *same_color.palette;
    const bool repeated = index < std::ssize(theirs) && color_in(theirs, index) == use.color;
    return same_color.index == index || repeated ? "" : same_color.text() + ", but " + use.text();
  }

 private:
  struct Use {
    int index;
    std::uint32_t color;
    const std::string* file;
    const Palette* palette;

    [[nodiscard]] std::string text() const {
      return fmt::format("{} uses the colour {} for the value {}", quote(*file),
                         name_of_color(color), index);
    }
  };

  std::map<int, Use> by_index_;
  std::map<std::uint32_t, Use> by_color_;
};

class MaskSet {
 public:
  MaskSet(const Request& request, Listing& listing)
      : request_(&request), listing_(&listing), source_fields_(&listing.summary().fields) {
    source_fields_->add_mask(DType::uint8);
    for (const SourceItem& item : listing.items) {
      request.heartbeat();
      if (!item.mask_file.empty()) {
        unless_unreadable([&] { add(item.mask_file); });
      }
    }
  }

  void resolve() {
    const SourceOptions& options = request_->options;
    if (options.mask_colors && options.mask_threshold) {
      reject("--mask-colors cannot be combined with --mask-threshold");
    }
    const OwnTables tables = find_own_tables(*request_, *listing_);
    if (options.mask_threshold) {
      source_fields_->add_mask(DType::uint8);
      source_fields_->mask_threshold = *options.mask_threshold;
      return;
    }
    if (options.mask_colors) {
      use(*options.mask_colors == kAutoColors ? number_colors()
                                              : read_color_table(*options.mask_colors));
      return;
    }
    if (!tables.colors.empty()) {
      ClassTable table = read_own_colors(tables.colors);
      if (holds_colors_of(table.colors)) {
        use(std::move(table));
        listing_->notice_paths("read the classes from", tables.colors, "colour table");
        return;
      }
      name_values_by_rows(tables.colors, std::move(table.classes));
    }
    check_storable();
    agree_on_white();
    if (has_gifs_ && has_gray_palettes() && has_class_numbers_as_grays()) {
      store_gray_levels();
    }
    check_palettes();
    if (!tables.names.empty()) {
      name_values(tables.names);
    }
  }

 private:
  void add(const std::string& file) {
    MaskHeader header = read_mask_header(*open_source_file(file));
    const DType others = source_fields_->mask_coding().dtype;
    if (header.dtype != others && header.dtype != DType::uint8) {
      source_fields_->add_mask(others == DType::uint8 ? header.dtype : DType::int32);
    }
    all_.push_back(&file);
    doubtful_ += header.doubtful ? 1 : 0;
    has_gifs_ = has_gifs_ || header.gif;
    has_shallow_ = has_shallow_ || header.shallow;
    if (!header.palette.empty()) {
      by_palette_[std::move(header.palette)].push_back(&file);
    } else if (!header.shallow) {
      plain_.push_back(&file);
    }
  }

  /// Visits a few files, evenly spread, and then the others for as long as all are blank.
  void sample(const Files& files, const std::function<void(const Path&)>& visit,
              const std::function<bool()>& all_blank) const {
    const std::size_t step = (files.size() / kSampled) + 1;
    for (std::size_t first = 0; first < step && (first == 0 || all_blank()); ++first) {
      for (std::size_t i = first; i < files.size(); i += step) {
        request_->heartbeat();
        unless_unreadable([&] { visit(*files[i]); });
      }
    }
  }

  [[nodiscard]] std::set<int> sample_values(const Files& files) const {
    std::set<int> values = {0};
    sample(
        files, [&](const Path& file) { values.merge(values_in_mask(open_source_file(file))); },
        [&] { return values.size() == 1; });
    return values;
  }

  void use(ClassTable table) {
    source_fields_->add_mask(table.classes.size() > 256 ? DType::uint16 : DType::uint8);
    source_fields_->mask_colors = std::move(table.colors);
    listing_->summary().classes = std::move(table.classes);
  }

  /// Masks of class numbers often come with a table that only says how to show them.
  [[nodiscard]] bool holds_colors_of(const ColorTable& table) const {
    ColorTable seen;
    sample(
        all_, [&](const Path& file) { add_colors_of_mask(open_source_file(file), seen); },
        [&] { return seen.empty() || seen.rbegin()->first == 0; });
    const auto colors = seen | std::views::keys;
    return !seen.empty() &&
           (!std::ranges::all_of(colors, is_gray) ||
            std::ranges::all_of(colors, [&](std::uint32_t one) { return table.contains(one); }));
  }

  [[nodiscard]] ClassTable number_colors() const {
    ClassTable table;
    for (const std::string* file : all_) {
      request_->heartbeat();
      unless_unreadable([&] { add_colors_of_mask(open_source_file(*file), table.colors); });
      if (table.colors.size() > kMaxAutoColors) {
        fail(
            "after reading {}, the masks have more than {} colours, which is too many for "
            "--mask-colors auto. The masks may have been blurred by resizing",
            quote(*file), kMaxAutoColors);
      }
    }
    for (auto& [color, value] : table.colors) {
      value = static_cast<std::uint16_t>(table.classes.size());
      table.classes.push_back(name_of_color(color));
    }
    return table;
  }

  /// If the masks are all of a kind that needs an option, one refusal says so for all of them.
  void check_storable() const {
    if (all_.empty() || doubtful_ < all_.size()) {
      return;
    }
    std::string problem;
    std::vector<Remedy> remedies;
    for (const std::string* file : {all_.back(), all_[all_.size() / 2], all_.front()}) {
      try {
        values_in_mask(open_source_file(*file));
        return;
      } catch (const Error& error) {
        check_storage(error);
        remedies = remedies_of(error);
        if (remedies.empty()) {
          return;
        }
        problem = fmt::format("the mask {} cannot be stored: {}", quote(*file), error.what());
      }
    }
    fail_with(remedies, "{}", problem);
  }

  [[nodiscard]] bool has_gray_palettes() const {
    return !by_palette_.empty() && source_fields_->mask_coding().dtype == DType::uint8 &&
           std::ranges::all_of(by_palette_ | std::views::keys | std::views::join, is_gray);
  }

  /// A GIF has no grey mode, so the levels 0, 3 and 7 are saved as the indices 0, 1 and 2 of a
  /// palette. Nobody picks such dark greys to show classes.
  [[nodiscard]] bool has_class_numbers_as_grays() const {
    constexpr std::uint32_t kDarkestToShow = pack_color(32, 32, 32);
    return std::ranges::any_of(
        by_palette_ | std::views::keys | std::views::join,
        [](std::uint32_t color) { return color > 0 && color < kDarkestToShow; });
  }

  /// Programs that shrink files give a grey image fewer bits, or a palette of its levels.
  void agree_on_white() {
    if (plain_.empty() || (!has_shallow_ && !has_gray_palettes())) {
      return;
    }
    const int lightest = *sample_values(plain_).rbegin();
    if (lightest == UINT8_MAX || lightest == UINT16_MAX) {
      source_fields_->mask_white = lightest;
    }
    if (lightest == UINT8_MAX && has_gray_palettes()) {
      store_gray_levels();
    }
  }

  void store_gray_levels() {
    for (std::uint16_t level = 0; level <= UINT8_MAX; ++level) {
      source_fields_->mask_colors.emplace(pack_color(level, level, level), level);
    }
  }

  /// Whether the palettes agree as far as each goes.
  [[nodiscard]] bool have_one_palette() const {
    const auto differ = [](const Palette& shorter, const Palette& longer) {
      return std::ranges::mismatch(shorter, longer).in1 != shorter.end();
    };
    const auto palettes = by_palette_ | std::views::keys;
    return std::ranges::adjacent_find(palettes, differ) == palettes.end();
  }

  /// Entries that no pixel uses are often padding, so only the pixels tell a disagreement.
  void check_palettes() {
    if (!source_fields_->mask_colors.empty() || have_one_palette()) {
      return;
    }
    PaletteUses uses;
    std::string conflict;
    bool gray = source_fields_->mask_coding().dtype == DType::uint8;
    for (const auto& [palette, files] : by_palette_) {
      for (std::size_t i = 0; i < files.size() && (gray || conflict.empty()); ++i) {
        request_->heartbeat();
        std::set<int> indices;
        unless_unreadable([&] { indices = values_in_mask(open_source_file(*files[i])); });
        for (const int index : indices) {
          gray = gray && is_gray(color_in(palette, index));
          if (conflict.empty()) {
            conflict = uses.add(*files[i], palette, index);
          }
        }
      }
    }
    if (!conflict.empty() && gray) {
      store_gray_levels();
    } else if (!conflict.empty()) {
      fail_with({numbering_colors()}, "the masks have conflicting palettes: {}", conflict);
    }
  }

  /// The highest value in a few masks. Beside two others, 255 only marks the pixels to ignore.
  [[nodiscard]] int highest_class() const {
    std::set<int> values = sample_values(all_);
    if (values.size() > 2) {
      values.erase(UINT8_MAX);
    }
    return *values.rbegin();
  }

  /// A colour table may be for another set of classes than the masks' numbers are, as CamVid's 32
  /// colours lie beside masks of 11 classes. So the masks must reach its last row.
  void name_values_by_rows(std::span<const Path> tables, std::vector<std::string> names) {
    if (highest_class() + 1 != std::ssize(names)) {
      listing_->notice_paths("ignored", tables, "colour table",
                             "because the masks have grey levels that no row covers");
      return;
    }
    listing_->notice_paths("read the classes from", tables, "colour table");
    listing_->summary().classes = std::move(names);
  }

  void name_values(std::span<const Path> tables) {
    std::vector<std::string> names = read_own_names(tables);
    if (const int highest = highest_class(); highest >= std::ssize(names)) {
      listing_->notice_paths("ignored", tables, "class list",
                             fmt::format("with no name for the mask value {}", highest));
      return;
    }
    listing_->summary().classes = std::move(names);
  }

  const Request* request_;
  Listing* listing_;
  SourceFields* source_fields_;
  Files all_;
  /// Those with at least 8 bits and no palette.
  Files plain_;
  std::map<Palette, Files> by_palette_;
  std::size_t doubtful_ = 0;
  bool has_shallow_ = false;
  bool has_gifs_ = false;
};

}  // namespace

void resolve_masks(const Request& request, Listing& listing) {
  MaskSet(request, listing).resolve();
}

}  // namespace dlcache
