// The names of a YOLO dataset's classes and keypoints.
#pragma once

#include <set>

#include "sources/layouts/yolo/yolo_rows.hpp"
#include "sources/listing.hpp"

namespace dlcache {

/// Returns whether the name is that of a list of classes, such as "classes.txt" or "obj.names".
bool is_names_file(const Path& file);

/// Reads the classes from a names file, from Label Studio's notes.json, or else from a YAML file.
std::vector<std::string> read_class_names(const Path& file);

/// Returns whether a YAML file lists its classes, rather than counting them or naming a list file.
bool has_class_names(const Path& file);

/// Splits the line of a names file that has all its classes on one line.
std::vector<std::string> names_between_commas(std::string_view line);

/// Reads `kpt_shape` and what goes with it from a YAML file.
void read_keypoint_settings(const Path& file, YoloRules& rules, SourceSummary& summary);

/// Returns the name for a class that has only a number, such as "class_3".
std::string numbered_class(std::size_t index);

/// Returns the files in the dataset and in `--labels` that list classes, except YAML files.
std::vector<Path> find_names_files(const Request& request);

/// Returns the one of `files` that names the classes for the label files in `folders`, or an empty
/// path. Files in or above those folders are preferred. Throws Refusal if they disagree.
Path choose_names_file(std::vector<Path> files, const std::set<Path>& folders,
                       const Request& request);

}  // namespace dlcache
