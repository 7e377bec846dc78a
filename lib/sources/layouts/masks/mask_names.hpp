// How the name of an image and that of its mask differ. Both have one core, such as "21" in
// "21_training.tif" and "21_manual1.gif", and each has its own prefix and suffix around it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace dlcache {

/// Returns the name without its extension. "a.jpg.png" loses both extensions.
std::string_view stem_of_image(std::string_view name);

/// The text around the core in the names of one kind of file.
struct NameForm {
  std::string prefix;
  std::string suffix;
  /// The extension has its dot. It is empty unless nothing else tells images from masks.
  std::string extension;
  /// Whether the names have no core, like "mask.png" in a folder for each sample.
  bool fixed = false;

  /// Returns the `composed` core, if the name has this form.
  [[nodiscard]] std::optional<std::string> core_of(std::string_view name) const;

  /// Returns the element of the sorted `names` that has this form and this core, or null.
  [[nodiscard]] const std::string* find(std::span<const std::string> names,
                                        const std::string& core) const;

  /// If two forms fit a name, the one with the greater length applies.
  [[nodiscard]] std::size_t length() const {
    return prefix.size() + suffix.size() + extension.size();
  }

  /// Returns whether its prefix and suffix contain those of `other`.
  [[nodiscard]] bool extends(const NameForm& other) const;

  auto operator<=>(const NameForm&) const = default;
};

/// A name that shares a core with a given one. `form` is its form, and `own_form` the given one's.
struct Partner {
  const std::string* name;
  NameForm own_form;
  NameForm form;
};

/// Returns the elements of the sorted `names` that share the longest core with `name`, by binary
/// search. The results point into `names`. If `name` is an element, it is not its own partner.
std::vector<Partner> partners_of(const std::string& name, std::span<const std::string> names);

}  // namespace dlcache
