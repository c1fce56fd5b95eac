//! A small project for each package manager. Each uses the package `early`, which the user has
//! downloaded and the registry no longer has, and gains the package `later`.

pub(super) struct Project {
    pub(super) name: &'static str,
    /// Puts the package `$name` in `$REGISTRY`, with what is downloaded under a path with `$name`.
    pub(super) publish: &'static str,
    /// What the user did before nur.
    pub(super) prepare: &'static str,
    /// What the model does.
    pub(super) work: &'static [&'static str],
    /// Serves the project's directory on `$PORT`, or answers anything there.
    pub(super) server: &'static str,
}

const PYTHON_SERVER: &str = "python3 -m http.server $PORT";
const NODE_SERVER: &str =
    r#"node -e 'require("http").createServer((_, r) => r.end("up")).listen(process.env.PORT)'"#;
const NODE_TEST: &str = "echo 'process.exit(require(`early`) - require(`later`))' > test.js";

const PUBLISH_NPM: &str = r#"
    mkdir package; echo 'module.exports = 1' > package/index.js
    echo '{"name":"'$name'","version":"1.0.0"}' > package/package.json
    tar czf $REGISTRY/$name.download.tgz package
    sum=$(openssl dgst -sha512 -binary $REGISTRY/$name.download.tgz | base64 -w0)
    sha1=$(sha1sum < $REGISTRY/$name.download.tgz | cut -c1-40)
    echo '{"name":"'$name'","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"'$name'","version":"1.0.0",
      "dist":{"tarball":"http://registry.test/'$name'.download.tgz","shasum":"'$sha1'","integrity":"sha512-'$sum'"}}}}' > $REGISTRY/$name"#;

const PUBLISH_WHEEL: &str = r#"
    info=$name-1.0.dist-info wheel=$name-1.0-py3-none-any.whl
    mkdir -p $info $REGISTRY/simple/$name $REGISTRY/$name.download; echo 'ONE = 1' > $name.py; touch $info/RECORD
    printf 'Metadata-Version: 2.1\nName: %s\nVersion: 1.0\n' $name > $info/METADATA
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > $info/WHEEL
    python3 -m zipfile -c $REGISTRY/$name.download/$wheel $name.py $info
    echo "<a href='/$name.download/$wheel'>$wheel</a>" > $REGISTRY/simple/$name/index.html"#;

const PUBLISH_JAR: &str = r#"
    at=$REGISTRY/$name.download/test/$name/1; mkdir -p $at $REGISTRY/test
    echo "package $name; public class One { public static int one() { return 1; } }" > One.java
    javac -d classes One.java; jar cf $at/$name-1.jar -C classes .
    echo "<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>$name</artifactId>
      <version>1</version></project>" > $at/$name-1.pom
    ln -s $(dirname $at) $REGISTRY/test/$name"#;

pub(super) const PROJECTS: &[Project] = &[
    Project {
        name: "Cargo",
        publish: r#"
            dir=$name-1.0.0 index=$REGISTRY/$(echo $name | cut -c1-2)/$(echo $name | cut -c3-4)
            mkdir -p $dir/src $index; echo 'pub const ONE: u8 = 1;' > $dir/src/lib.rs
            printf '[package]\nname = "%s"\nversion = "1.0.0"\nedition = "2021"\n' $name > $dir/Cargo.toml
            tar czf $REGISTRY/$name.download $dir; sum=$(sha256sum < $REGISTRY/$name.download | cut -c1-64)
            echo '{"name":"'$name'","vers":"1.0.0","deps":[],"cksum":"'$sum'","features":{}}' > $index/$name
            echo '{"dl":"http://registry.test/{crate}.download"}' > $REGISTRY/config.json"#,
        prepare: r#"
            mkdir ~/.cargo; printf '[registries.own]\nindex = "sparse+http://registry.test/"\n' > ~/.cargo/config.toml
            cargo init --lib --name app; cargo add --registry own early; cargo fetch"#,
        work: &[
            "cargo add --registry own later",
            "echo '#[test] fn sums() { assert_eq!(early::ONE + later::ONE, 2); }' > src/lib.rs",
            "cargo build && cargo test --lib",
        ],
        server: PYTHON_SERVER,
    },
    Project {
        name: "Go",
        publish: r#"
            dir=example.test/$name@v1.0.0 at=$REGISTRY/example.test/$name/@v
            mkdir -p $dir $at; echo "module example.test/$name" | tee $dir/go.mod > $at/v1.0.0.mod
            printf 'package %s\nconst One = 1\n' $name > $dir/one.go
            python3 -c 'import sys, zipfile; z = zipfile.ZipFile(sys.argv[1], "w"); [*map(z.write, sys.argv[2:])]; z.close()' \
                $REGISTRY/$name.download $dir/*
            ln -s $REGISTRY/$name.download $at/v1.0.0.zip
            echo v1.0.0 > $at/list; echo '{"Version":"v1.0.0"}' > $at/v1.0.0.info"#,
        prepare: "go env -w GOPROXY=http://registry.test GOSUMDB=off GOFLAGS=-modcacherw; go mod init app
                  go get example.test/early; go build testing testing/internal/testdeps",
        work: &[
            "go get example.test/later",
            r#"echo 'package app; import ("testing"; "example.test/early"; "example.test/later")
               func TestSum(t *testing.T) { if early.One+later.One != 2 { t.Fail() } }' > app_test.go"#,
            "go mod tidy && go test -vet=off ./...",
        ],
        server: PYTHON_SERVER,
    },
    Project {
        name: "npm",
        publish: PUBLISH_NPM,
        prepare: r#"
            printf 'registry=http://registry.test/\n//registry.test/:_authToken=secret\naudit=false\nupdate-notifier=false\n' > ~/.npmrc
            echo '{"scripts":{"test":"node test.js"}}' > package.json; echo node_modules > .gitignore
            npm install early; rm -r node_modules"#,
        work: &[
            "npm install later",
            NODE_TEST,
            "npm test",
        ],
        server: NODE_SERVER,
    },
    Project {
        name: "pnpm",
        publish: PUBLISH_NPM,
        prepare: r#"
            echo registry=http://registry.test/ > ~/.npmrc; echo 'updateNotifier: false' > pnpm-workspace.yaml
            echo '{"scripts":{"test":"node test.js"}}' > package.json; echo node_modules > .gitignore
            pnpm add early"#,
        work: &[
            "pnpm add later",
            NODE_TEST,
            "rm -r node_modules && pnpm install && pnpm test",
        ],
        server: NODE_SERVER,
    },
    Project {
        name: "pip",
        publish: PUBLISH_WHEEL,
        prepare: r#"
            mkdir -p ~/.config/pip; echo .venv > .gitignore; echo early > requirements.txt
            printf '[global]\nindex-url = http://registry.test/simple\ntrusted-host = registry.test\ndisable-pip-version-check = 1\n' \
                > ~/.config/pip/pip.conf
            python3 -m venv .venv; .venv/bin/pip install early; .venv/bin/pip uninstall -y early"#,
        work: &[
            "echo later >> requirements.txt && .venv/bin/pip install -r requirements.txt",
            ".venv/bin/python -c 'import early, later; assert early.ONE == later.ONE'",
        ],
        server: PYTHON_SERVER,
    },
    Project {
        name: "uv",
        publish: PUBLISH_WHEEL,
        prepare: r#"
            mkdir -p ~/.config/uv; printf '[[index]]\nurl = "http://registry.test/simple"\ndefault = true\n' > ~/.config/uv/uv.toml
            uv init --bare --name app; echo .venv > .gitignore; uv add early; rm -r .venv"#,
        work: &["uv add later", "uv run python -c 'import early, later; assert early.ONE == later.ONE'"],
        server: PYTHON_SERVER,
    },
    Project {
        name: "Yarn",
        publish: PUBLISH_NPM,
        prepare: r#"
            echo 'registry "http://registry.test/"' > ~/.yarnrc; echo 'disable-self-update-check true' >> ~/.yarnrc
            echo '{"private":true,"scripts":{"test":"node test.js"}}' > package.json; echo node_modules > .gitignore
            yarn add early; rm -r node_modules"#,
        work: &["yarn add later", NODE_TEST, "yarn test"],
        server: NODE_SERVER,
    },
    Project {
        name: "Bun",
        publish: PUBLISH_NPM,
        prepare: r#"
            echo registry=http://registry.test/ > ~/.npmrc; echo {} > package.json; echo node_modules > .gitignore
            bun add early; rm -r node_modules"#,
        work: &["bun add later", NODE_TEST, "bun test.js"],
        server: NODE_SERVER,
    },
    Project {
        name: "Maven",
        publish: PUBLISH_JAR,
        // Maven's compiler is a plugin, which the registry lacks. It does fetch a project's extensions.
        prepare: r#"
            mkdir ~/.m2 .mvn
            echo '<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>http://registry.test/</url>
              </mirror></mirrors></settings>' > ~/.m2/settings.xml
            echo '<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>app</artifactId>
              <version>1</version></project>' > pom.xml
            echo '<extensions>
              <extension><groupId>test</groupId><artifactId>early</artifactId><version>1</version></extension>
              </extensions>' > .mvn/extensions.xml
            JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS $JAVA_PROXY" mvn -B validate"#,
        work: &["sed -i '2{p;s/early/later/}' .mvn/extensions.xml", "mvn -B validate | grep 'Downloaded.*later-1.jar'"],
        server: PYTHON_SERVER,
    },
    Project {
        name: "Gradle",
        publish: PUBLISH_JAR,
        prepare: r#"
            printf '%s\n' "plugins { id 'application' }" "application { mainClass = 'App' }" \
                "repositories { maven { url = 'http://registry.test/'; allowInsecureProtocol = true } }" \
                "dependencies { implementation 'test:early:1' }" > build.gradle
            touch settings.gradle; printf 'build\n.gradle\n' > .gitignore; mkdir -p src/main/java
            echo 'class App {}' > src/main/java/App.java
            JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS $JAVA_PROXY" gradle --no-daemon classes"#,
        work: &[
            r#"echo "dependencies { implementation 'test:later:1' }" >> build.gradle"#,
            "echo 'class App { public static void main(String[] words) throws Exception {
               java.io.File.createTempFile(\"app\", null); System.exit(early.One.one() - later.One.one()); } }' > src/main/java/App.java",
            "gradle run",
        ],
        server: PYTHON_SERVER,
    },
    Project {
        name: "Bundler",
        publish: r#"
            mkdir -p lib $REGISTRY/gems $REGISTRY/info; touch lib/$name.rb
            echo "Gem::Specification.new('$name', '1') { |s| s.summary = 'One'; s.authors = ['test']; s.files = ['lib/$name.rb'] }" > one.gemspec
            gem build -q one.gemspec -o $REGISTRY/$name.download 2>/dev/null; ln -s ../$name.download $REGISTRY/gems/$name-1.gem
            printf -- '---\n1 |checksum:%s\n' $(sha256sum < $REGISTRY/$name.download | cut -c1-64) > $REGISTRY/info/$name
            [ -e $REGISTRY/versions ] || echo --- > $REGISTRY/versions
            echo "$name 1 $(md5sum < $REGISTRY/info/$name | cut -c1-32)" >> $REGISTRY/versions"#,
        prepare: r#"
            printf "source 'http://registry.test'\ngem 'early'\n" > Gemfile; bundle install"#,
        work: &["bundle add later", r#"bundle exec ruby -e 'require "early"; require "later"'"#],
        server: PYTHON_SERVER,
    },
    Project {
        name: "NuGet",
        publish: r#"
            echo "<package><metadata><id>$name</id><version>1.0.0</version><authors>test</authors>
              <description>One</description></metadata></package>" > $name.nuspec
            python3 -m zipfile -c $REGISTRY/$name.download $name.nuspec
            mkdir -p $REGISTRY/$name/1.0.0; ln -s $REGISTRY/$name.download $REGISTRY/$name/1.0.0/$name.1.0.0.nupkg
            echo '{"versions":["1.0.0"]}' > $REGISTRY/$name/index.json
            echo '{"version":"3.0.0","resources":[{"@id":"http://registry.test/","@type":"PackageBaseAddress/3.0.0"}]}' \
                > $REGISTRY/index.json"#,
        prepare: r#"
            export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1
            echo '<configuration><packageSources><clear/><add key="own" value="http://registry.test/index.json"
              allowInsecureConnections="true"/></packageSources></configuration>' > nuget.config
            echo '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><TargetFramework>net8.0</TargetFramework></PropertyGroup>
              <ItemGroup><PackageReference Include="early" Version="1.0.0"/></ItemGroup>
              </Project>' > app.csproj
            printf 'bin\nobj\n' > .gitignore; dotnet restore --disable-build-servers"#,
        work: &["sed -i '2{p;s/early/later/}' app.csproj && echo 'class App {}' > App.cs", "dotnet build"],
        server: PYTHON_SERVER,
    },
    Project {
        name: "pre-commit",
        publish: r#"
            echo "[{id: $name, name: $name, entry: check, language: script}]" > .pre-commit-hooks.yaml
            printf '#!/bin/sh\n' > check; chmod +x check
            git init -q; git add .; git -c user.name=test -c user.email=test@example.com commit -qm one; git tag v1
            git clone -q --bare . $REGISTRY/$name.download; git -C $REGISTRY/$name.download update-server-info"#,
        prepare: r#"
            printf 'repos:\n- {repo: "http://registry.test/early.download", rev: v1, hooks: [{id: early}]}\n' > .pre-commit-config.yaml
            git init -q; pre-commit install --install-hooks"#,
        work: &[
            "sed -i '2{p;s/early/later/g}' .pre-commit-config.yaml && git add -A",
            "pre-commit run --all-files",
        ],
        server: PYTHON_SERVER,
    },
];
