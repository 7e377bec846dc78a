#include "dataset/joined_classes.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/arrays.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

const Field& field_named(const Manifest& manifest, std::string_view name) {
  return manifest.fields[find_field(manifest.fields, name)];
}

/// Returns whether the cache's classes could be the names of the field's values or columns.
bool may_hold_classes(const Manifest& manifest, const Field& field) {
  return field.kind == Kind::label || field.kind == Kind::mask ||
         (field.kind == Kind::target && field.shape == Shape{std::ssize(manifest.classes)});
}

bool counts_from_zero(const std::vector<std::int64_t>& numbers) {
  return std::ranges::equal(numbers, std::views::iota(std::int64_t{0}, std::ssize(numbers)));
}

/// Returns the number of values from 0 up that a label or a mask of this dtype can have.
std::int64_t classes_that_fit(DType dtype) {
  const std::size_t bits = (8 * size_of(dtype)) - (dtype == DType::int16 ? 1 : 0);
  return std::int64_t{1} << std::min<std::size_t>(bits, 31);
}

}  // namespace

JoinedClasses::JoinedClasses(std::span<const Manifest* const> parts,
                             std::span<const std::string> fields, const ConcatOptions& options)
    : parts_(parts.begin(), parts.end()),
      names_(options.classes.value_or(std::vector<std::string>())) {
  if (options.renumber && options.renumber->empty()) {
    // The numbers stay, so the names stay only if no two datasets disagree on one.
    const Manifest* longest =
        std::ranges::max(parts_, {}, [](const Manifest* part) { return part->classes.size(); });
    const bool agree = std::ranges::all_of(parts_, [&](const Manifest* part) {
      return std::equal(part->classes.begin(), part->classes.end(), longest->classes.begin());
    });
    names_ = options.classes.value_or(agree ? longest->classes : std::vector<std::string>());
    return;
  }
  for (const std::string& name : options.renumber.value_or(std::vector<std::string>())) {
    if (std::ranges::count(fields, name) == 0) {
      reject("renumber names {}, which is not a field. The fields are {}", quote(name),
             quote_all(fields));
    }
  }
  join_names(!options.classes);
  if (std::ranges::all_of(parts_, [&](const Manifest* part) { return part->classes == names_; })) {
    return;
  }
  for (const std::string& name : fields) {
    if (options.renumber ? std::ranges::count(*options.renumber, name) > 0
                         : holds_classes(name, fields)) {
      check_renumbered(name);
      renumbered_.insert(name);
    }
  }
}

void JoinedClasses::join_names(bool may_add) {
  std::multimap<std::string, std::int64_t> known;
  for (const std::string& name : names_) {
    known.emplace(name, std::ssize(known));
  }
  for (const Manifest* part : parts_) {
    const std::vector<std::string>& own = part->classes;
    // Lists that start alike join by position, so a name may repeat in them, as ImageNet's do.
    const auto [rest, joined_rest] = std::ranges::mismatch(own, names_);
    const bool starts_alike = rest == own.end() || joined_rest == names_.end();
    std::set<std::string_view> seen;
    std::vector<std::int64_t>& numbers = numbers_.emplace_back();
    for (const std::string& name : own) {
      if (!starts_alike && (known.count(name) > 1 || !seen.insert(name).second)) {
        reject(
            "two classes have the name {}, so the classes of datasets[{}] cannot be matched by "
            "name. Rename one of them, or keep the stored class numbers with renumber=[]",
            quote(name), numbers_.size() - 1);
      }
      const auto found = known.find(name);
      const std::int64_t by_name = found != known.end() ? found->second : std::ssize(names_);
      if (numbers.emplace_back(starts_alike ? std::ssize(numbers) : by_name) < std::ssize(names_)) {
        continue;
      }
      if (!may_add) {
        reject(
            "datasets[{}] has the class {}, which is missing from `classes`. Add it to that list",
            numbers_.size() - 1, quote(name));
      }
      known.emplace(name, std::ssize(names_));
      names_.push_back(name);
    }
  }
}

bool JoinedClasses::keeps_numbers() const {
  return std::ranges::all_of(numbers_, counts_from_zero);
}

bool JoinedClasses::holds_classes(const std::string& field,
                                  std::span<const std::string> kept) const {
  bool is_only_candidate = true;
  std::set<Shape> shapes;
  for (const Manifest* part : parts_) {
    const auto is_candidate = [&](const Field& own) { return may_hold_classes(*part, own); };
    if (part->classes.empty()) {
      continue;
    }
    if (!is_candidate(field_named(*part, field))) {
      return false;
    }
    is_only_candidate &= std::ranges::count_if(part->fields, is_candidate) == 1;
    shapes.insert(field_named(*part, field).shape);
  }
  const Kind kind = field_named(*parts_[0], field).kind;
  if (shapes.empty()) {
    return kind == Kind::label || kind == Kind::mask;
  }
  // A target whose length follows the number of classes has a column for each.
  if (kind == Kind::label || is_only_candidate || shapes.size() > 1) {
    return true;
  }
  if (kind == Kind::mask && keeps_numbers()) {
    return false;
  }
  std::vector<std::string> labels;
  std::ranges::copy_if(kept, std::back_inserter(labels), [&](const std::string& name) {
    return field_named(*parts_[0], name).kind == Kind::label;
  });
  const std::string without = labels.empty() ? "" : quote_all(labels, labels.size());
  labels.push_back(field);
  reject(
      "the datasets number their classes differently, and dlcache cannot tell whether the {} of "
      "field {} are classes. If they are, use concat(..., renumber=[{}]). If they are not, use "
      "renumber=[{}]",
      kind == Kind::mask ? "values" : "columns", quote(field), quote_all(labels, labels.size()),
      without);
}

void JoinedClasses::check_renumbered(const std::string& field) const {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Field& own = field_named(*parts_[i], field);
    if (parts_[i]->classes.empty()) {
      reject(
          "datasets[{}] has no class names, so its field {} cannot be matched with the classes {}. "
          "Write that cache with classes=, or use concat(..., renumber=[]) if the class numbers "
          "already agree",
          i, quote(field), quote_all(names_, 4));
    }
    if (!may_hold_classes(*parts_[i], own)) {
      reject(
          "renumber names field {}, but in datasets[{}] that field is not a label, a mask, or a "
          "target with a column for each class",
          quote(field), i);
    }
    if (own.kind == Kind::mask && std::ssize(names_) > classes_that_fit(own.dtype)) {
      reject(
          "the datasets have {} classes in total, which is too many for the {} values of field {}. "
          "Store the field in a wider dtype",
          names_.size(), name_of(own.dtype), quote(field));
    }
  }
}

std::shared_ptr<const Renumbering> JoinedClasses::renumbering(std::size_t part,
                                                              const Field& field) const {
  if (!renumbered_.contains(field.name)) {
    return nullptr;
  }
  const std::vector<std::int64_t>& numbers = numbers_[part];
  // Added classes widen a target, and could take a number that a mask uses for no class.
  if (counts_from_zero(numbers) && (field.kind == Kind::label || numbers.size() == names_.size())) {
    return nullptr;
  }
  return std::make_shared<const Renumbering>(field, numbers, std::ssize(names_));
}

}  // namespace dlcache
