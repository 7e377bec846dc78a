// The mapping of each view. They take checked options, and read the shapes of all samples once.
#pragma once

#include "dlcache/views.hpp"
#include "store/dataset_impl.hpp"

namespace dlcache {

std::unique_ptr<ViewMapping> make_view_mapping(const DatasetImpl& beneath,
                                               const views::Windows& options);
std::unique_ptr<ViewMapping> make_view_mapping(const DatasetImpl& beneath,
                                               const views::RandomWindows& options);
std::unique_ptr<ViewMapping> make_view_mapping(const DatasetImpl& beneath,
                                               const views::Clips& options);

using Sides = std::array<std::int64_t, 2>;

/// The height and width of all of a sample's images and masks, if it has any. Throws Error, naming
/// the sample, if they differ.
std::optional<Sides> sides_of(const DatasetImpl& impl, std::int64_t index);

}  // namespace dlcache
