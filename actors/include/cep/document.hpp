// For an extension that reads a file of its own, or words an error as the program does. What a
// stage reads with read_document while it is planned reaches the other hosts too.
#pragma once

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/topology/document_file.hpp"
