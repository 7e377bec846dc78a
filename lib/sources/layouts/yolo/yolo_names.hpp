// The names of a YOLO dataset's classes and keypoints.
#pragma once

#include <set>

#include "sources/layouts/yolo/yolo_rows.hpp"
#include "sources/listing.hpp"

namespace dlcache {

/// By its name alone, as "classes.txt", "obj.names" and "_darknet.labels" are.
bool is_names_file(const Path& file);

/// The classes in a names file, in Label Studio's notes.json, or else in a YAML file.
std::vector<std::string> read_class_names(const Path& file);

/// Whether a YAML file lists its classes, and does not only count them or name their list.
bool has_class_names(const Path& file);

/// For a names file that has all its classes on one line.
std::vector<std::string> names_between_commas(std::string_view line);

/// Reads `kpt_shape` and what goes with it from a YAML file.
void read_keypoint_settings(const Path& file, YoloRules& rules, SourceSummary& summary);

/// The name of a class that has only a number.
std::string numbered_class(std::size_t index);

/// The files in the dataset and in `--labels` that list classes, except YAML files.
std::vector<Path> find_names_files(const Request& request);

/// Which of `files` names the classes for the label files in `folders`. Those in or above these
/// folders are preferred. Empty if there is none. Throws Refusal if they disagree.
Path choose_names_file(std::vector<Path> files, const std::set<Path>& folders,
                       const Request& request);

}  // namespace dlcache
