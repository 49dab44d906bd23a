#pragma once

#include <stdexcept>

namespace tsdf {

/// Base of the library's errors. The message names the file, the cause and the cure.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file, a setting or an argument is wrong. The command exits with status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The machine ran short of memory, disk or GPU. The command exits with status 3.
class ResourceError : public Error {
 public:
  using Error::Error;
};

}  // namespace tsdf
