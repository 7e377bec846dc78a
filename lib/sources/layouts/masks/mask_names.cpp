#include "sources/layouts/masks/mask_names.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "sources/layouts/tail_index.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"

namespace dlcache {
namespace {

constexpr std::string_view kSeparators = "_-. ";
/// In words and numbers.
constexpr std::size_t kMaxPrefix = 3;
constexpr std::size_t kMaxSuffix = 6;
/// How many names that start alike are compared.
constexpr int kMaxNeighbours = 8;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_small(char c) { return (c >= 'a' && c <= 'z') || (c & 0x80) != 0; }
bool is_letter(char c) { return is_capital(c) || is_small(c); }
bool is_separator(char c) { return kSeparators.find(c) != std::string_view::npos; }

/// Whether no word or number spans this place.
bool is_boundary(std::string_view stem, std::size_t at) {
  if (at == 0 || at >= stem.size()) {
    return at <= stem.size();
  }
  const char before = stem[at - 1];
  const char after = stem[at];
  return is_digit(before)
             ? !is_digit(after)
             : !is_letter(before) || !is_letter(after) || (is_small(before) && is_capital(after));
}

/// The empty one, and then those that could say what kind of file it is.
std::vector<std::string_view> prefixes_of(std::string_view stem) {
  std::vector<std::string_view> prefixes = {{}};
  for (std::size_t at = 1; at < stem.size() && prefixes.size() <= kMaxPrefix; ++at) {
    if (is_letter(stem[0]) && is_boundary(stem, at) && !is_separator(stem[at])) {
      prefixes.push_back(stem.substr(0, at));
    }
  }
  return prefixes;
}

/// "a_1" and "a_2" are two samples, and so are "train_1" and "test_1".
bool tell_kinds(const NameForm& one, const NameForm& other) {
  const auto counts = [](const std::string& suffix) {
    const auto first =
        std::ranges::find_if(suffix, [](char c) { return is_digit(c) || is_letter(c); });
    constexpr int kMaxDigitsInKind = 2;  // As in "_leftImg8bit".
    return (first != suffix.end() && is_digit(*first)) ||
           std::ranges::count_if(suffix, is_digit) > kMaxDigitsInKind;
  };
  if (!one.suffix.empty() && !other.suffix.empty() &&
      (counts(one.suffix) || counts(other.suffix))) {
    return false;
  }
  const auto split = split_in_name(one.prefix + " " + one.suffix);
  const auto other_split = split_in_name(other.prefix + " " + other.suffix);
  return !split || !other_split || split == other_split;
}

/// Keeps the partners with the longest core so far.
class PartnerSearch {
 public:
  PartnerSearch(const std::string& name, std::span<const std::string> names)
      : name_(&name), stem_(stem_of_image(name)), names_(names) {}

  void try_prefixes(std::string_view own, std::string_view other) {
    std::size_t tries = 0;
    for (std::size_t end = stem_.size();
         end > own.size() && end - own.size() >= longest_ && tries <= kMaxSuffix; --end) {
      if (is_boundary(stem_, end) && !is_separator(stem_[end - 1])) {
        ++tries;
        try_core({std::string(own), std::string(stem_.substr(end)), {}}, other,
                 stem_.substr(own.size(), end - own.size()));
      }
    }
  }

  std::vector<Partner> found;

 private:
  void try_core(const NameForm& own, std::string_view prefix, std::string_view core) {
    const std::string start = std::string(prefix) + std::string(core);
    // Longer numbers lie between "1.jpg" and "1_mask.png", and ':' follows the digits.
    const auto after_digits = std::ranges::lower_bound(names_, start + ':');
    const std::array runs = {std::span(std::ranges::lower_bound(names_, start), after_digits),
                             std::span(after_digits, names_.end())};
    for (const auto& run : runs) {
      for (const std::string& name : run.first(std::min<std::size_t>(run.size(), kMaxNeighbours))) {
        const std::string_view stem = stem_of_image(name);
        if (&name == name_ || !stem.starts_with(start) || !is_boundary(stem, start.size()) ||
            !is_boundary(stem, prefix.size())) {
          continue;
        }
        const NameForm form = {std::string(prefix), std::string(stem.substr(start.size())), {}};
        if (tell_kinds(own, form)) {
          if (std::exchange(longest_, core.size()) < core.size()) {
            found.clear();
          }
          found.push_back({&name, own, form});
        }
      }
    }
  }

  const std::string* name_;
  std::string_view stem_;
  std::span<const std::string> names_;
  std::size_t longest_ = 0;
};

}  // namespace

std::string_view stem_of_image(std::string_view name) {
  return without_image_extension(name.substr(0, name.rfind('.')));
}

std::optional<std::string> NameForm::core_of(std::string_view name) const {
  const std::string_view stem = stem_of_image(name);
  const std::size_t around = prefix.size() + suffix.size();
  if (!stem.starts_with(prefix) || !stem.ends_with(suffix) || !name.ends_with(extension) ||
      (fixed ? stem.size() != around : stem.size() <= around)) {
    return std::nullopt;
  }
  return composed(stem.substr(prefix.size(), stem.size() - around));
}

const std::string* NameForm::find(std::span<const std::string> names,
                                  const std::string& core) const {
  const std::string start = prefix + core + suffix + ".";
  for (auto name = std::ranges::lower_bound(names, start);
       name != names.end() && name->starts_with(start); ++name) {
    if (core_of(*name) == core) {
      return &*name;
    }
  }
  return nullptr;
}

bool NameForm::extends(const NameForm& other) const {
  return prefix.find(other.prefix) != std::string::npos &&
         suffix.find(other.suffix) != std::string::npos;
}

std::vector<Partner> partners_of(const std::string& name, std::span<const std::string> names) {
  constexpr std::size_t kSampledNames = 4;
  PartnerSearch plain(name, names);
  plain.try_prefixes({}, {});
  const auto holds_a_whole_name = [](const Partner& partner) {
    return partner.own_form.length() == 0 || partner.form.length() == 0;
  };
  if (names.empty() || std::ranges::any_of(plain.found, holds_a_whole_name)) {
    return std::move(plain.found);
  }
  std::set<std::string_view> others;
  for (std::size_t i = 0; i <= kSampledNames; ++i) {
    const auto prefixes = prefixes_of(stem_of_image(names[i * (names.size() - 1) / kSampledNames]));
    others.insert(prefixes.begin(), prefixes.end());
  }
  PartnerSearch prefixed(name, names);
  for (const std::string_view own : prefixes_of(stem_of_image(name))) {
    for (const std::string_view other : others) {
      // "scan1_" and "scan2_" number the samples.
      const auto [a, b] = std::ranges::mismatch(own, other);
      if (own != other && (a == own.end() || b == other.end() || !is_digit(*a) || !is_digit(*b))) {
        prefixed.try_prefixes(own, other);
      }
    }
  }
  plain.found.insert(plain.found.end(), prefixed.found.begin(), prefixed.found.end());
  return std::move(plain.found);
}

}  // namespace dlcache
