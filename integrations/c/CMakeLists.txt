# Gives the targets kinerig::static and kinerig::shared. As the top project, it also builds the examples and the tests.
cmake_minimum_required(VERSION 3.21)
project(kinerig C CXX)

set(KINERIG_LIBRARY_DIR "" CACHE PATH "Where the built libraries are. If empty, Cargo builds them.")
set(libraries "${KINERIG_LIBRARY_DIR}")
if(NOT libraries)
  set(libraries "${PROJECT_BINARY_DIR}/cargo/release")
endif()
set(static_file "${libraries}/${CMAKE_STATIC_LIBRARY_PREFIX}kinerig_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(shared_file "${libraries}/${CMAKE_SHARED_LIBRARY_PREFIX}kinerig_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
if(NOT KINERIG_LIBRARY_DIR)
  add_custom_target(kinerig_cargo
    COMMAND cargo build --release -p kinerig-c --target-dir "${PROJECT_BINARY_DIR}/cargo"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    BYPRODUCTS "${static_file}" "${shared_file}"
    USES_TERMINAL)
endif()

foreach(kind static shared)
  string(TOUPPER ${kind} type)
  add_library(kinerig::${kind} ${type} IMPORTED GLOBAL)
  set_target_properties(kinerig::${kind} PROPERTIES IMPORTED_LOCATION "${${kind}_file}" IMPORTED_NO_SONAME TRUE)
  target_include_directories(kinerig::${kind} INTERFACE "${PROJECT_SOURCE_DIR}/include")
  if(TARGET kinerig_cargo)
    add_dependencies(kinerig::${kind} kinerig_cargo)
  endif()
endforeach()
find_package(Threads REQUIRED)
target_link_libraries(kinerig::static INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_STANDARD 17)
  set(CMAKE_C_STANDARD 99)
  add_compile_options(-Wall -Wextra -Wpedantic)
  add_executable(frame_loop example/frame_loop.cpp)
  target_link_libraries(frame_loop kinerig::static)
  add_executable(crowd example/crowd.cpp)
  target_link_libraries(crowd kinerig::static)

  enable_testing()
  add_subdirectory(tests)
endif()
