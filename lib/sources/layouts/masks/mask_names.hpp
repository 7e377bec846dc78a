// How the name of an image and that of its mask differ. Both have one core, such as "21" in
// "21_training.tif" and "21_manual1.gif", and each has its own prefix and suffix around it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace dlcache {

/// The name without its extension. "a.jpg.png" loses both.
std::string_view stem_of_image(std::string_view name);

/// What stands around the core in the names of one kind of file.
struct NameForm {
  std::string prefix;
  std::string suffix;
  /// With its dot. It is empty unless nothing else tells two kinds apart.
  std::string extension;
  /// The names have no core, as "mask.png" in a folder for each sample.
  bool fixed = false;

  /// The `composed` core, if the name has this form.
  [[nodiscard]] std::optional<std::string> core_of(std::string_view name) const;

  /// The one of the sorted `names` that has this form and this core, or null.
  [[nodiscard]] const std::string* find(std::span<const std::string> names,
                                        const std::string& core) const;

  /// Of two forms that fit a name, the longer is the one that it has.
  [[nodiscard]] std::size_t length() const {
    return prefix.size() + suffix.size() + extension.size();
  }

  /// Whether its prefix and suffix only add to those of `other`.
  [[nodiscard]] bool extends(const NameForm& other) const;

  auto operator<=>(const NameForm&) const = default;
};

struct Partner {
  const std::string* name;
  NameForm own_form;
  NameForm form;
};

/// Those of the sorted `names` that share the longest core with `name`, found by bisection. If
/// `name` is one of them, it is not its own partner.
std::vector<Partner> partners_of(const std::string& name, std::span<const std::string> names);

}  // namespace dlcache
