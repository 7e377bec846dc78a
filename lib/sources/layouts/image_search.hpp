// Finding the images that a label file names.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/file.hpp"

namespace dlcache {

/// The file `name` in `folder`. A name without an image's extension may leave it out.
Path image_named(const Path& folder, const Path& name);

/// Where the images are that `labels` names: in `given` if there is one, and otherwise near the
/// file. Throws Error, saying where it looked, if it finds none of them.
Path find_image_folder(const Path& labels, const std::optional<Path>& given,
                       std::span<const std::string> names);

}  // namespace dlcache
