// Usage: node validate.cjs SPECIFICATIONS TRAFFIC.json
// Prints, as its last line, a JSON list of what departs from the specifications.
"use strict";

const fs = require("node:fs");
const { LiveValidator } = require("oav/dist/lib/liveValidation/liveValidator");

// Azure has added these to its replies since the specifications were written.
const LATER_PROPERTIES = ["version", "versions", "definitionVersion"];

// Microsoft's own generator sends these, and Azure takes them.
function isTolerated({ code, jsonPathsInPayload }) {
  const place = { ENUM_CASE_MISMATCH: /\.parameters\[.*\]\.type$/, INVALID_TYPE: /\.parameters\[.*\]\.metadata\[/ }[code];
  return place !== undefined && jsonPathsInPayload.every((path) => place.test(path));
}

async function main(directory, file) {
  const validator = new LiveValidator({
    directory,
    swaggerPathsPattern: ["**/stable/*/*.json", "**/preview/*/*.json"],
    git: { shouldClone: false },
    isPathCaseSensitive: false,
    loadValidatorInBackground: false,
  });
  await validator.initialize();
  const problems = [];
  for (const pair of JSON.parse(fs.readFileSync(file, "utf8"))) {
    const { method, url } = pair.liveRequest;
    const body = pair.liveResponse.body;
    for (const object of [body, ...(body?.value ?? [])]) {
      for (const name of LATER_PROPERTIES) delete object?.properties?.[name];
    }
    const result = await validator.validateLiveRequestResponse(pair);
    for (const side of ["request", "response"]) {
      const { isSuccessful, errors, runtimeException } = result[`${side}ValidationResult`];
      if (isSuccessful === true || (errors.length > 0 && errors.every(isTolerated))) continue;
      const causes = errors.map((error) => `${error.code} ${error.jsonPathsInPayload}: ${error.message}`);
      const exception = runtimeException ?? result.runtimeException;
      problems.push(`${method} ${url}: ${side}: ${causes.join("; ") || exception?.message}`);
    }
  }
  console.log(JSON.stringify(problems));
}

main(process.argv[2], process.argv[3]).catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
